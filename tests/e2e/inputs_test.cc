// Narrowing, PyTorch's traces, and SQL.
#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

// 50 steps, each of Forward and Backward in "compute", and 64 Updates in "optimizer".
const std::string kTraining = kSource + "/tests/h100/train_slow.prof.zst";

class Inputs : public EndToEnd {
 protected:
  Json Rows(const std::string& report, Words arguments,
            const std::string& input = kTraining) const {
    arguments.insert(arguments.begin(), {"stats", input, "--format", "json", "--report", report});
    const Outcome run = Prof(arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    return Json::parse(run.out).front();
  }

  // A PyTorch trace of two launches of one kernel, in a range of the same name.
  static std::string TraceOf(const std::string& name) {
    Json events = Json::array();
    const auto add = [&](const char* category, const std::string& what, int start_us, int length_us,
                         int id) {
      events.push_back({{"ph", "X"},
                        {"cat", category},
                        {"name", what},
                        {"pid", id == 0 ? 0 : 7},
                        {"tid", 7},
                        {"ts", start_us},
                        {"dur", length_us},
                        {"args", {{"correlation", start_us / 5000 + 1}, {"device", 0}}}});
    };
    add("user_annotation", name, 1, 9000, 1);
    for (const int start_us : {10, 8000}) {
      add("cuda_runtime", "cudaLaunchKernel", start_us, 5, 1);
      add("kernel", name, start_us + 6, 1000, 0);
    }
    return Json{{"traceEvents", events}}.dump(1);
  }
};

TEST_F(Inputs, AreNarrowedByRangeKernelDeviceAndTime) {
  EXPECT_EQ(Sum(Rows("kernels", {"--nvtx", "compute"}), "count"), 100);
  EXPECT_EQ(Sum(Rows("kernels", {"--kernel", "^(Update|Forward)"}), "count"), 3250);
  EXPECT_THAT(Rows("kernels", {"--device", "1"}), IsEmpty());
  const Json steps = Rows("steps", {});
  ASSERT_THAT(steps, SizeIs(50));
  EXPECT_EQ(Sum(Rows("kernels", {"--from", steps[10]["start_ns"].dump() + "ns", "--to",
                                 steps[13]["start_ns"].dump() + "ns"}),
                "count"),
            3 * 66);
  EXPECT_THAT(Prof({"kernels", kTraining, "--nvtx", "computer"}).err,
              HasSubstr("no range is named 'computer'"));
  for (const Words& bad :
       {Words{"--from", "soon"}, Words{"--kernel", "("}, Words{"--from", "2s", "--to", "1s"}}) {
    Words arguments = {"info", kTraining};
    arguments.insert(arguments.end(), bad.begin(), bad.end());
    EXPECT_EQ(Prof(arguments).status, 2);
  }
}

TEST_F(Inputs, WorkThatIsNarrowedAwayIsNotIdleTime) {
  const Json gaps = Rows("gaps", {"--kernel", "Update"});
  EXPECT_GE(
      RowNamed(gaps, "Not recorded")["total_ns"],
      RowNamed(Rows("kernels", {}), "Forward(float const*, float const*, float*)")["total_ns"]);
}

TEST_F(Inputs, TakeFamiliarReportNames) {
  EXPECT_EQ(Rows("cuda_gpu_kern_sum", {}), Rows("kernels", {}));
  EXPECT_EQ(Rows("cuda_gpu_mem_size_sum", {}), Rows("memcpy", {}));
  EXPECT_THAT(Rows("trace", {}), SizeIs(3300 + 100 + 1));
}

TEST_F(Inputs, ShowMemoryThatWasNeverFreed) {
  Record({kHost, "TwoDevices"}, {{"LIBPROF_CUDA_MEMORY_USAGE", "1"}});
  const Json rows = Rows("memory", {}, ".");
  ASSERT_THAT(rows, SizeIs(2));
  for (const Json& row : rows) {
    EXPECT_EQ(row["peak_bytes"], 4096);
    EXPECT_EQ(row["live_bytes"], row["device"] == 0 ? 0 : 4096);
  }
}

TEST_F(Inputs, ClosedFormatsGetTheWayToExportThem) {
  WriteFile(folder_ / "a.nsys-rep", "binary");
  WriteFile(folder_ / "a.ncu-rep", "binary");
  EXPECT_THAT(Prof({"stats", "a.nsys-rep"}).err, HasSubstr("nsys export --type sqlite"));
  EXPECT_THAT(Prof({"kernels", "a.ncu-rep"}).err, HasSubstr("--csv"));
}

TEST_F(Inputs, ACutOrMalformedPyTorchTraceNamesThePlaceAndKeepsTheRest) {
  const std::string whole = TraceOf("k");
  WriteFile(folder_ / "cut.json", whole.substr(0, whole.size() - 40));
  std::string spoilt = whole;
  WriteFile(folder_ / "spoilt.json", spoilt.replace(spoilt.rfind("\"ph\":"), 5, "\"ph\" "));
  for (const char* file : {"cut.json", "spoilt.json"}) {
    EXPECT_THAT(Prof({"stats", file}).err, ::testing::ContainsRegex("offset [0-9]+.* line [0-9]+"));
    EXPECT_EQ(Sum(Rows("kernels", {}, file), "count"), 1);
  }
}

TEST_F(Inputs, HostileNamesStayTextInEveryOutput) {
  const std::string name = "=a\"b'\n\x1b[2J|<img>');DROP TABLE StringIds;--";
  WriteFile(folder_ / "t.json", TraceOf(name));
  const std::string sql =
      "SELECT value FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = demangledName";
  for (const Words& command :
       {Words{"stats", "t.json", "-r", "all,trace"}, Words{"analyze", "t.json"},
        Words{"diff", "t.json", "t.json"}, Words{"query", "t.json", "--sql", sql}}) {
    const Outcome table = Prof(command);
    EXPECT_THAT(table.out,
                ::testing::AllOf(HasSubstr("=a"), Not(HasSubstr("\x1b")), Not(HasSubstr("b'\n"))));
    Words as_csv = command;
    as_csv.insert(as_csv.end(), {"--format", "csv"});
    EXPECT_THAT(Prof(as_csv).out, ::testing::AllOf(HasSubstr("\"'=a\"\"b"), Not(HasSubstr(",\"=a")),
                                                   Not(HasSubstr("\n\"=a"))));
  }
  EXPECT_THAT(Prof({"diff", "t.json", "t.json", "--format", "markdown"}).out,
              ::testing::AllOf(HasSubstr("&#124;&#60;img"), Not(HasSubstr("<img"))));
  EXPECT_EQ(
      Json::parse(
          Prof({"query", "t.json", "--sql", sql, "--format", "json"}).out)["query"][0]["value"],
      name);
}

TEST_F(Inputs, QueriesRunOnTheFamiliarTablesAndOnlyRead) {
  const auto query = [&](const std::string& sql) {
    return Prof({"query", kTraining, "--sql", sql, "--format", "csv"});
  };
  EXPECT_EQ(
      query("SELECT count(*) AS n FROM CUPTI_ACTIVITY_KIND_RUNTIME JOIN StringIds ON id = nameId "
            "WHERE value LIKE 'cudaDeviceSynchronize%'")
          .out,
      "n\n50\n");
  EXPECT_EQ(query("SELECT count(*) AS n FROM CUPTI_ACTIVITY_KIND_GRAPH_TRACE").out, "n\n0\n");
  for (const char* sql :
       {"DROP TABLE StringIds", "ATTACH 'x.db' AS x", "SELECT 1; SELECT 2", "SELEKT"})
    EXPECT_EQ(query(sql).status, 1) << sql;
  EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(Inputs, AFolderThatHoldsARankTwiceSaysSo) {
  const auto record = [&](const char* rank) {
    Prof({"run", "-o", "job/", kHost, "Kernels", "k"}, {{"RANK", rank}});
    return Prof({"stats", "job"}).err;
  };
  record("0");
  EXPECT_THAT(record("1"), ::testing::Not(HasSubstr("runs of one program")));
  EXPECT_THAT(record("1"), HasSubstr("job holds 2 runs of one program"));
}

TEST_F(Inputs, AnExportKeepsModeLossAndCounters) {
  Prof({"run", "-o", "api", "--mode", "api", kHost, "Kernels", "k"});
  Prof({"run", "-o", "sol", "--sol", kHost, "Kernels", "copy"});
  Prof({"run", "-o", "lossy", kHost, "UnfinishedKernel"});
  for (const std::string name : {"api", "sol", "lossy"}) {
    ASSERT_EQ(Prof({"export", name, "--to", "sqlite", "-o", name + ".db"}).status, 0);
    for (const char* key : {"mode", "complete", "untimed_records", "event_counts"})
      EXPECT_EQ(Info(name + ".db")[key], Info(name)[key]) << key;
    EXPECT_EQ(Stats(name + ".db"), Stats(name));
    EXPECT_EQ(Prof({"kernels", name + ".db", "--format", "csv"}).out,
              Prof({"kernels", name, "--format", "csv"}).out);
  }
  EXPECT_EQ(Prof({"export", "api.db", "--to", "sqlite", "-o", "api.db"}).status, 2);
  EXPECT_EQ(Prof({"export", "missing", "--to", "sqlite", "-o", "api.db"}).status, 1);
  EXPECT_EQ(Info("api.db")["mode"], "api");
}

}  // namespace
}  // namespace prof::test
