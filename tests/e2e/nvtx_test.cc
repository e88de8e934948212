#include <sstream>

#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using Nvtx = EndToEnd;

TEST_F(Nvtx, FourThreadsGiveExactCountsAndTheProgramsOwnDuration) {
  const Outcome run = Record({kHost, "FourThreads"});
  EXPECT_EQ(run.err, "");
  const Json ranges = Stats()["nvtx"];
  EXPECT_EQ(CountOf(ranges, "outer"), 40'000);
  EXPECT_EQ(CountOf(ranges, "inner"), 80'000);

  int64_t inside_ns = 0;
  int64_t outside_ns = 0;
  std::istringstream(run.out) >> inside_ns >> outside_ns;
  // Tighter than 0.2% unless the thread lost the CPU between its clock and ours.
  const int64_t traced_ns = RowNamed(ranges, "half a second")["total_ns"];
  EXPECT_GE(inside_ns, 500'000'000);
  EXPECT_GE(traced_ns, inside_ns);
  EXPECT_LE(traced_ns, outside_ns);
  EXPECT_EQ(Info()["complete"], true);
}

TEST_F(Nvtx, StockToolsDecodeTheTrace) {
  Record({kHost, "EveryNvtxForm"});
  const Outcome decoded =
      Exec({"bash", "-o", "pipefail", "-c",
            R"(zstd -dc *.prof.zst | protoc -I "$0" --decode=prof.v1.Trace "$0/trace.proto")",
            kSource + "/proto"});
  EXPECT_EQ(decoded.status, 0) << decoded.err;
  EXPECT_THAT(decoded.out, HasSubstr("strings: \"crossing\""));
  EXPECT_THAT(decoded.out, HasSubstr("last: true"));
  // protoc shows a field that trace.proto lacks by its number.
  EXPECT_THAT(decoded.out, Not(::testing::ContainsRegex("\n +[0-9]+[: ]")));
}

TEST_F(Nvtx, KeepsDomainsWideAndRegisteredStringsAndAttributes) {
  Record({kHost, "EveryNvtxForm"});
  const Json ranges = Dump("range");
  ASSERT_THAT(ranges, SizeIs(5));
  const Json wide = RowNamed(ranges, "wide é€😀");
  const Json registered = RowNamed(ranges, "registered");
  EXPECT_EQ(registered["domain"], "io");
  EXPECT_EQ(registered["category_name"], "disk");
  EXPECT_EQ(registered["color_argb"], 0xFF00FF00);
  EXPECT_GE(registered["start_ns"].get<int64_t>() + registered["duration_ns"].get<int64_t>(),
            wide["start_ns"].get<int64_t>() + wide["duration_ns"].get<int64_t>() + 20'000'000);
}

TEST_F(Nvtx, PairsStartAndEndAcrossNamedThreads) {
  const Outcome run = Record({kHost, "EveryNvtxForm"});
  const Json ranges = Dump("range");
  const Json threads = Dump("thread");
  EXPECT_EQ(RowNamed(threads, "main thread")["id"], run.pid);
  EXPECT_EQ(RowNamed(ranges, "crossing")["thread"], run.pid);
  EXPECT_EQ(RowNamed(ranges, "crossing")["end_thread"], RowNamed(threads, "helper").at("id"));
  EXPECT_EQ(RowNamed(ranges, "returning")["end_thread"], run.pid);
}

TEST_F(Nvtx, KeepsEveryTypeOfPayload) {
  Record({kHost, "EveryNvtxForm"});
  const Json marks = Dump("mark");
  EXPECT_THAT(marks, SizeIs(8));
  const Json expected = {{"uint64", UINT64_MAX}, {"int64", -5'000'000'000},
                         {"double", 2.5},        {"uint32", 0},
                         {"int32", -7},          {"float", 0.25}};
  for (const auto& type : expected.items()) {
    EXPECT_EQ(RowNamed(marks, type.key())["payload"], type.value()) << type.key();
  }
}

TEST_F(Nvtx, ShowsAnUnclosedRangeAsOpenAndKeepsItOutOfStatistics) {
  Record({kHost, "EveryNvtxForm"});
  const Json row = RowNamed(Stats()["nvtx"], "never closed");
  EXPECT_EQ(row["open"], 1);
  EXPECT_EQ(row["count"], 0);
  EXPECT_EQ(row["total_ns"], nullptr);
}

TEST_F(Nvtx, RecordsRangesInExitHandlersThatRunAfterOurs) {
  Record({kHost, "RangesAtExit"});
  const Json ranges = Stats()["nvtx"];
  EXPECT_EQ(CountOf(ranges, "in exit handler"), 1);
  EXPECT_EQ(CountOf(ranges, "whole program"), 1);
}

TEST_F(Nvtx, CountsRangesNestedTooDeeply) {
  Record({kHost, "DeepNesting"});
  const Json ranges = Stats()["nvtx"];
  EXPECT_EQ(CountOf(ranges, "deep") + Info()["dropped_records"].get<int64_t>(), 3000);
  EXPECT_EQ(CountOf(ranges, "afterwards"), 1);
}

TEST_F(Nvtx, SaysWhenANameWasCut) {
  Record({kHost, "NamedRanges", std::string(100'000, 'x')});
  EXPECT_EQ(CountOf(Stats()["nvtx"], std::string(8192, 'x')), 1);
  EXPECT_THAT(Info()["problems"].dump(), HasSubstr("cut short"));
  EXPECT_EQ(Info()["dropped_records"], 0);
}

TEST_F(Nvtx, OurThreadDoesNotKeepAProcessAliveAfterItsLastThread) {
  Record({kHost, "MainThreadExits"});
  EXPECT_EQ(Sum(Stats()["nvtx"], "count"), 2);
  EXPECT_EQ(Info()["complete"], true);
}

}  // namespace
}  // namespace prof::test
