#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using Linking = EndToEnd;

TEST_F(Linking, AloneRecordsNothingInTheProcessOrItsChildren) {
  const Outcome run = Exec({kLinkedHost, "NeverAsks", kHost + " Kernels child"},
                           {{"LIBPROF_OUTPUT", "x.prof.zst"}});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_THAT(Traces(), IsEmpty());
}

TEST_F(Linking, RecordsFromTheStartWhenAVariableAsks) {
  ASSERT_EQ(Exec({kLinkedHost, "NeverAsks"}, {{"LIBPROF_AUTOSTART", "1"}}).status, 0);
  EXPECT_EQ(CountOf(Stats()["kernels"], "unasked"), 5);
}

TEST_F(Linking, RecordsUnderProfRun) {
  ASSERT_EQ(Prof({"run", kLinkedHost, "NeverAsks"}).status, 0);
  EXPECT_EQ(CountOf(Stats()["kernels"], "unasked"), 5);
}

TEST_F(Linking, StartsBeforeCudaDoes) {
  ASSERT_EQ(Exec({kLinkedHost, "StartsBeforeCuda"}).status, 0);
  EXPECT_EQ(CountOf(Stats()["kernels"], "recorded"), 5);
  EXPECT_EQ(Info()["complete"], true);
}

TEST_F(Linking, RecordsOnlyItsWindowsAndLeavesTheTraceWholeAtEachStop) {
  Subprocess host(Command({kLinkedHost, "TwoWindows"}));
  ASSERT_TRUE(host.AwaitOutput("ready"));
  const Json stats = Stats("windows");
  for (const char* report : {"kernels", "nvtx"}) {
    EXPECT_THAT(stats[report], SizeIs(2));
    EXPECT_GT(CountOf(stats[report], "first"), 0);
    EXPECT_GT(CountOf(stats[report], "second"), 0);
  }
  EXPECT_EQ(Info()["complete"], true);
  // The 300 ms between the windows were not recorded, so they are not idle.
  const Json& gpu = stats["gpu"][0];
  EXPECT_GE(
      gpu["span_ns"].get<int64_t>() - gpu["busy_ns"].get<int64_t>() - gpu["idle_ns"].get<int64_t>(),
      300'000'000);
  EXPECT_EQ(host.Wait().status, 0);
}

TEST_F(Linking, ANewOutputBeginsATraceThatStandsAlone) {
  ASSERT_EQ(Exec({kLinkedHost, "TwoTraces"}).status, 0);
  EXPECT_EQ(Stats("one.prof.zst")["kernels"][0]["name"], "one");
  EXPECT_THAT(Stats("two.prof.zst")["kernels"], SizeIs(1));
  EXPECT_EQ(Info("two.prof.zst")["complete"], true);
  EXPECT_THAT(Dump("device", "two.prof.zst"), SizeIs(2));
}

TEST_F(Linking, AnInnerScopeDoesNotEndTheOuterOne) {
  ASSERT_EQ(Exec({kLinkedHost, "NestedScopes"}).status, 0);
  EXPECT_EQ(CountOf(Stats()["kernels"], "after the inner scope"), 5);
}

TEST_F(Linking, ARestartAfterTheFileWasTakenAwayBeginsANewTrace) {
  const Outcome run = Exec({kLinkedHost, "ShipsEachTrace"});
  ASSERT_EQ(run.status, 0) << run.err;
  for (const char* trace : {"first.prof.zst", "second.prof.zst"}) {
    EXPECT_EQ(CountOf(Stats(trace)["kernels"], trace), 5);
    EXPECT_EQ(Info(trace)["complete"], true);
  }
}

TEST_F(Linking, ARefusedSnapshotDoesNotMarkTheTraceAsEnded) {
  ASSERT_EQ(Exec({kLinkedHost, "IsRefusedASnapshotAndDies"}).status, 0);
  EXPECT_EQ(Info()["complete"], false);
}

TEST_F(Linking, ManyFlushesAtOnceDoNotCostTheCudaTrace) {
  ASSERT_EQ(Exec({kLinkedHost, "FlushesFromManyThreads"}).err, "");
  EXPECT_EQ(CountOf(Stats()["kernels"], "after"), 5);
}

TEST_F(Linking, ARestartWhileTheSinkIsStuckTakesEffectWhenItRecovers) {
  ASSERT_EQ(Exec({kLinkedHost, "RestartsWhileTheSinkIsStuck"}).status, 0);
  EXPECT_EQ(CountOf(Stats()["nvtx"], "recovered"), 100);
}

TEST_F(Linking, ReturnsErrorsThatNameTheCause) {
  const Outcome run = Exec({kLinkedHost, "Misuse"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(Lines(run.out),
              ::testing::ElementsAre(HasSubstr("not recording"), HasSubstr("null"),
                                     HasSubstr("did you mean output"), HasSubstr("not 'gl'"),
                                     HasSubstr("No such file"), HasSubstr("stop first")));
  EXPECT_EQ(CountOf(Stats()["nvtx"], "recovered"), 1);
}

}  // namespace
}  // namespace prof::test
