// Real recordings against figures that were computed from them with plain SQL.
#include <set>

#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

namespace fs = std::filesystem;

class Recordings : public EndToEnd {
 protected:
  void SetUp() override {
    if (!fs::exists(RecordingsFolder())) GTEST_SKIP() << "no recordings; set LIBPROF_RECORDINGS";
    const Json all = Json::parse(ReadFile(RecordingsFolder() / "expected.json"));
    for (const auto& [name, figures] : all.items()) {
      everything_[RecordingsFolder() / name] = figures;
      if (name.starts_with("nsys/")) expected_[RecordingsFolder() / name] = figures;
    }
    ASSERT_THAT(expected_, Not(IsEmpty()));
  }

  static std::string Path(const std::string& name) { return RecordingsFolder() / "nsys" / name; }

  // Returns the folder of traces, which is empty if the recording has nothing to replay.
  std::string Replay(const std::string& path) {
    std::string traces = folder_ / fs::path(path).stem();
    fs::create_directory(traces);
    Record({kBuild + "/tests/bin/replay", path}, {{"LIBPROF_OUTPUT", traces},
                                                  {"LIBPROF_CUDA_GRAPH_TRACE", "graph"},
                                                  {"SIMGPU_DEVICES", "8"}});
    return traces;
  }

  void ExpectFigures(const std::string& input, Json expected) {
    const Json stats = Stats(input);
    const std::string sql =
        "SELECT (SELECT count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL WHERE end - start < 10000) AS "
        "kernels, (SELECT count(*) FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE bytes < 4096) AS copies";
    const Json small =
        Json::parse(Prof({"query", input, "--sql", sql, "--format", "json"}).out)["query"][0];
    const Json gaps =
        Json::parse(Prof({"stats", input, "-r", "gaps", "--format", "json"}).out)["gaps"];
    EXPECT_EQ(Sum(gaps, "total_ns"),
              expected["span_ns"].get<int64_t>() - expected["busy_ns"].get<int64_t>());
    // The figures of PyTorch's traces leave these out.
    expected.emplace("api_calls", Sum(stats["api"], "count"));
    expected.emplace("nvtx_ranges", Sum(stats["nvtx"], "count"));
    if (expected.contains("top_kernel")) {
      const Json& top = stats["kernels"].at(0);
      for (const char* column : {"count", "total_ns", "median_ns"}) {
        EXPECT_EQ(top[column], expected["top_kernel"][column]) << column;
      }
      EXPECT_NEAR(top["stddev_ns"], expected["top_kernel"]["stddev_ns"], 0.051);
      expected.erase("top_kernel");
    }
    EXPECT_EQ((Json{{"kernels", Sum(stats["kernels"], "count")},
                    {"kernel_ns", Sum(stats["kernels"], "total_ns")},
                    {"kernel_names", stats["kernels"].size()},
                    {"short_kernels", small["kernels"]},
                    {"memcpys", Sum(stats["memcpy"], "count")},
                    {"memcpy_bytes", Sum(stats["memcpy"], "bytes")},
                    {"small_memcpys", small["copies"]},
                    {"gpus", stats["gpu"].size()},
                    {"busy_ns", Sum(stats["gpu"], "busy_ns")},
                    {"span_ns", Sum(stats["gpu"], "span_ns")},
                    {"api_calls", Sum(stats["api"], "count")},
                    {"nvtx_ranges", Sum(stats["nvtx"], "count")}}),
              expected);
  }

  // The SQLite exports.
  std::map<std::string, Json> expected_;
  std::map<std::string, Json> everything_;
};

TEST_F(Recordings, GiveTheExpectedFiguresWhenImported) {
  for (const auto& [path, expected] : everything_) {
    SCOPED_TRACE(path);
    ExpectFigures(path, expected);
    if (!expected.contains("top_kernel")) continue;
    EXPECT_THAT(Stats(path)["kernels"][0]["name"],
                ::testing::StartsWith(expected["top_kernel"]["name_begins"].get<std::string>()));
  }
}

TEST_F(Recordings, GiveTheSameFiguresAfterAnExportToSqlite) {
  for (const auto& [path, expected] : everything_) {
    SCOPED_TRACE(path);
    ASSERT_EQ(Prof({"export", path, "--to", "sqlite", "-o", "export.db"}).status, 0);
    ExpectFigures("export.db", expected);
    for (const Words& command :
         {Words{"stats", "--report=all"}, Words{"analyze", "--threshold=notice-percent=0"}}) {
      EXPECT_EQ(Prof({command[0], command[1], "export.db", "--format=csv"}).out,
                Prof({command[0], command[1], path, "--format=csv"}).out);
    }
  }
}

TEST_F(Recordings, GiveTheExpectedFiguresWhenReplayedThroughTheLibrary) {
  for (const auto& [path, expected] : expected_) {
    SCOPED_TRACE(path);
    const std::string traces = Replay(path);
    // Like the recorded program, its replay never starts CUDA.
    if (expected["api_calls"] == 0) {
      EXPECT_TRUE(fs::is_empty(traces));
      continue;
    }
    ExpectFigures(traces, expected);
    EXPECT_EQ(Stats(traces)["api"], Stats(path)["api"]);
    EXPECT_EQ(Info(traces)["dropped_records"], 0);
  }
}

TEST_F(Recordings, TakeAtMostFiveAndAHalfBytesPerEvent) {
  for (const char* name : {"rtx3070ti-wsl2-pytorch.sqlite", "t4-cupy-nvtx.sqlite"}) {
    const Json info = Info(Replay(Path(name)));
    const double bytes_per_event =
        static_cast<double>(Sum(info["files"], "bytes")) / info["events"].get<double>();
    EXPECT_LE(bytes_per_event, 5.5) << name;
  }
}

TEST_F(Recordings, AgreeWithTheirAuthorsOwnSummary) {
  const Json calls = Stats(Path("v100-julia-driver-api.sqlite"))["api"];
  const Words lines = Lines(ReadFile(Path("v100-julia-driver-api.cuda_api_sum.csv")));
  ASSERT_THAT(lines, SizeIs(calls.size() + 1));
  for (size_t i = 1; i < lines.size(); ++i) {
    const size_t last_comma = lines[i].rfind(',');
    const Json numbers = Json::parse("[" + lines[i].substr(0, last_comma) + "]");
    size_t index = 0;
    for (const char* column : {"percent", "total_ns", "count", "mean_ns", "median_ns", "min_ns",
                               "max_ns", "stddev_ns"}) {
      EXPECT_NEAR(calls[i - 1][column], numbers[index++], 0.051) << lines[i] << " " << column;
    }
  }
}

// These exports number their sync types in three different ways.
TEST_F(Recordings, NameEachSyncForItsCall) {
  for (const auto& [path, expected] : expected_) {
    const Json stats = Stats(path);
    if (stats["sync"].empty()) continue;
    for (const auto& [kind, call] : {std::pair("Stream Synchronize", "cudaStreamSynchronize"),
                                     std::pair("Event Query", "cudaEventQuery"),
                                     std::pair("Stream Wait Event", "cudaStreamWaitEvent")}) {
      if (CountOf(stats["api"], call) == 0) continue;
      EXPECT_EQ(CountOf(stats["sync"], kind), CountOf(stats["api"], call)) << path << " " << kind;
    }
  }
}

TEST_F(Recordings, AreCalledIncompleteOnlyWhereGpuRecordsWereLost) {
  for (const auto& [path, expected] : everything_) {
    const Outcome run = Prof({"stats", path, "--report", "kernels"});
    if (path.ends_with("rtx4060-wsl2-api-no-kernels.sqlite")) {
      EXPECT_THAT(run.err, HasSubstr("2 launches have no GPU record"));
      EXPECT_THAT(run.out, HasSubstr("GPU records are missing"));
      EXPECT_EQ(Info(path)["complete"], false);
    } else {
      EXPECT_EQ(run.err, "") << path;
    }
  }
}

TEST_F(Recordings, GiveEachKernelItsLaunchCall) {
  // Its two launch functions have no other use, and every launch has its kernel.
  const Json stats = Stats(Path("rtx3070ti-wsl2-pytorch.sqlite"));
  EXPECT_EQ(Sum(stats["launches"], "count"), 17032);
  EXPECT_EQ(Sum(stats["launches"], "launch_total_ns"),
            RowNamed(stats["api"], "cudaLaunchKernel")["total_ns"].get<int64_t>() +
                RowNamed(stats["api"], "cuLaunchKernel")["total_ns"].get<int64_t>());
}

TEST_F(Recordings, GiveTablesThatFitTheTerminalAndTellKernelsApart) {
  for (const auto& [path, expected] : expected_) {
    for (const size_t width : {60, 80, 132}) {
      const Variables terminal = {{"COLUMNS", std::to_string(width)}};
      for (const std::string& line : Lines(Prof({"stats", path}, terminal).out)) {
        EXPECT_LE(line.size(), width) << line;
      }
      const Words lines = Lines(Prof({"stats", path, "--report", "kernels"}, terminal).out);
      std::set<std::string> labels;
      for (size_t i = 3; i < lines.size(); ++i)
        labels.insert(lines[i].substr(0, lines[2].find(' ')));
      EXPECT_EQ(labels.size(), expected["kernel_names"]) << path;
    }
  }
}

}  // namespace
}  // namespace prof::test
