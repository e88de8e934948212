#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

class Capture : public EndToEnd {
 protected:
  std::map<std::string, int64_t> Counts(const std::string& report) {
    std::map<std::string, int64_t> counts;
    const Json rows = Stats()[report];
    for (const Json& row : rows) counts[row["name"]] = row["count"];
    return counts;
  }

  using Expected = std::map<std::string, int64_t>;
};

TEST_F(Capture, FollowsTheProfilerApiEveryTime) {
  Record({kHost, "Phases"}, {{"LIBPROF_CAPTURE_RANGE", "cudaProfilerApi"}});
  EXPECT_EQ(Counts("kernels"), (Expected{{"profiled", 6}}));
  EXPECT_THAT(Dump("window"), SizeIs(3));
  EXPECT_THAT(Counts("nvtx"), IsEmpty());
  EXPECT_EQ(Info()["complete"], true);
}

TEST_F(Capture, FollowsAnNvtxRangeAndKeepsKernelsThatOutlastIt) {
  Record({kHost, "Phases"}, {{"LIBPROF_CAPTURE_RANGE", "nvtx:step, one"}});
  EXPECT_EQ(Counts("kernels"), (Expected{{"stepped", 12}}));
  EXPECT_EQ(Counts("nvtx"), (Expected{{"inside", 3}, {"step, one", 3}}));
  EXPECT_THAT(Dump("device"), SizeIs(2));
  EXPECT_EQ(Info()["complete"], true);
}

TEST_F(Capture, TakesSeveralTriggersAndWorksWithoutRecordingNvtx) {
  Prof({"run", "--trace=cuda", "--capture-range=nvtx:eval", "--capture-range", "cudaProfilerApi",
        kHost, "Phases"});
  EXPECT_EQ(Counts("kernels"), (Expected{{"evaluated", 3}, {"profiled", 6}}));
  EXPECT_THAT(Counts("nvtx"), IsEmpty());
}

TEST_F(Capture, KeepsOnlyTheMigrationsInsideWindows) {
  Record({kHost, "Migrations"}, {{"LIBPROF_CAPTURE_RANGE", "nvtx:window"}});
  EXPECT_EQ(RowNamed(Stats()["memcpy"], "Unified Host-to-Device")["bytes"], 2000);
}

TEST_F(Capture, WorksInApiOnlyMode) {
  Record({kHost, "Phases"},
         {{"LIBPROF_CAPTURE_RANGE", "cudaProfilerApi"}, {"LIBPROF_MODE", "api"}});
  EXPECT_EQ(Counts("launches"), (Expected{{"profiled", 6}}));
}

TEST_F(Capture, ReportsATriggerThatNeverFired) {
  const Outcome run = Record({kHost, "Phases"}, {{"LIBPROF_CAPTURE_RANGE", "nvtx:stpe"}});
  EXPECT_THAT(run.err, HasSubstr("nvtx:stpe never fired, so nothing was recorded"));
  EXPECT_THAT(Prof({"stats", "."}).err, HasSubstr("nvtx:stpe never fired"));
  EXPECT_EQ(Info()["events"], 0);
}

TEST_F(Capture, ReportsADelayThatOutlastedTheProgram) {
  EXPECT_THAT(Record({kHost, "Phases"}, {{"LIBPROF_DELAY", "1h"}}).err,
              HasSubstr("the delay had not passed"));
  EXPECT_EQ(Info()["events"], 0);
}

TEST_F(Capture, DelayAndDurationGiveOneWindowAndAWholeTraceWhileTheProgramRunsOn) {
  Subprocess host(
      Preloaded({kHost, "Ticks"}, {{"LIBPROF_DELAY", "1.5"}, {"LIBPROF_DURATION", "300ms"}}));
  ASSERT_TRUE(host.AwaitOutput("ready"));
  ASSERT_TRUE(Eventually([&] { return Info()["processes"][0]["ended_cleanly"] == true; }));
  const Json before_exit = Info();
  EXPECT_EQ(host.Wait().status, 0);
  EXPECT_EQ(Info(), before_exit);
  EXPECT_EQ(before_exit["complete"], true) << before_exit["problems"];
  EXPECT_THAT(Counts("kernels"), ::testing::ElementsAre(::testing::Key("tick_kernel")));
  const Json windows = Dump("window");
  ASSERT_THAT(windows, SizeIs(1));
  EXPECT_GE(windows[0]["end_ns"].get<int64_t>() - windows[0]["start_ns"].get<int64_t>(),
            299'000'000);
}

}  // namespace
}  // namespace prof::test
