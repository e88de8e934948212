// `prof kernels` on real recordings, with the figures in their README, and on CSV of our own.
#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

using ::testing::DoubleNear;

class KernelsCommand : public EndToEnd {
 protected:
  Json RowsOf(const std::string& path) const {
    const Outcome run = Prof({"kernels", path, "--format=json"});
    EXPECT_EQ(run.status, 0) << run.err;
    return Json::parse(run.out)["kernels"];
  }

  Json RowsOfCsv(const std::string& text) const {
    WriteFile(folder_ / "in.csv", text);
    return RowsOf("in.csv");
  }

  Outcome Read(const std::string& text) const {
    WriteFile(folder_ / "in.csv", text);
    return Prof({"kernels", "in.csv"});
  }
};

class RecordedKernels : public KernelsCommand {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(RecordingsFolder()))
      GTEST_SKIP() << "no recordings; see docs/testing.md";
  }
  Json Of(const std::string& name) const { return RowsOf(RecordingsFolder() / name); }
};

void ExpectFields(const Json& row, const char* expected) {
  const Json fields = Json::parse(expected);
  for (const auto& field : fields.items())
    EXPECT_EQ(row[field.key()], field.value()) << field.key();
}

TEST_F(RecordedKernels, T4IsMemoryBoundBecauseItWastesSectors) {
  const Json row = Of("ncu/t4-details-rules-thousands.csv").at(0);
  ExpectFields(row, R"({"compute_pct": 1.3, "memory_pct": 61.84, "verdict": "memory",
      "theoretical_occupancy_pct": 100, "occupancy_limiter": "warps", "bytes_per_sector": 8,
      "dram_gb_per_second": 196.456, "top_stall": "long_scoreboard", "waves_per_sm": 6.4})");
  EXPECT_THAT(row["advice"].get<std::string>(), HasSubstr("uses 8 of each sector's 32 bytes"));
}

TEST_F(RecordedKernels, Sm100IsLatencyBound) {
  ExpectFields(Of("ncu/sm100-details-prof-lines.csv").at(0),
               R"({"compute_pct": 23.59, "memory_pct": 21.68, "verdict": "latency",
      "theoretical_occupancy_pct": 18.75, "occupancy_limiter": "registers+shared_memory"})");
}

TEST_F(RecordedKernels, H800IsOnTheMemoryRoof) {
  ExpectFields(Of("ncu/h800-gui-transposed-bom.csv").at(0),
               R"({"compute_pct": 27.81, "memory_pct": 85.59, "verdict": "memory",
      "top_stall": "long_scoreboard", "theoretical_occupancy_pct": 25, "grid": "16384x2x1",
      "occupancy_limiter": "registers", "roofline": "on-memory-roof", "bytes_per_sector": 32})");
}

TEST_F(RecordedKernels, RawMetricsGiveARooflinePointAndNoVerdict) {
  const Json row = RowNamed(Of("ncu/sm86-metrics-thousands.csv"),
                            "basic(int, int, int, const float *, const float *, float *)");
  EXPECT_THAT(row["arithmetic_intensity"].get<double>(), DoubleNear(65.6, 0.05));
  EXPECT_THAT(row["flops_per_second"].get<double>(), DoubleNear(199e9, 0.5e9));
  ExpectFields(row, R"({"verdict": null, "roof_flops_per_second": null, "compute_pct": null})");
}

TEST_F(RecordedKernels, OccupancyNeedsOnlyTheComputeCapability) {
  const Json saxpy = Of("nsys/a100-mpi-saxpy-2022.sqlite").at(0);
  ExpectFields(saxpy, R"({"grid": "2x1x1", "theoretical_occupancy_pct": 100, "verdict": null})");
  EXPECT_LT(saxpy["waves_per_sm"], 0.01);
  for (const Json& row : Of("nsys/2gpu-nccl-before-trimmed.sqlite"))
    EXPECT_EQ(row["theoretical_occupancy_pct"], nullptr);
}

// A details page of the 2020 layout, from "label,unit,value" lines.
std::string Details(const Words& metrics) {
  std::string text =
      R"("ID","Process ID","Process Name","Host Name","Kernel Name","Kernel Time",)"
      R"("Context","Stream","Section Name","Metric Name","Metric Unit","Metric Value")"
      "\n";
  for (const std::string& metric : metrics)
    text += R"x("0","7","app","h","k(int, float*)","2020-May-01 10:00:00","1","7","S",)x" + metric +
            "\n";
  return text;
}

TEST_F(KernelsCommand, ReadsThe2020LabelsAndUnits) {
  ExpectFields(
      RowsOfCsv(
          Details({R"("SM [%]","%","70.5")", R"("Memory [%]","%","64.25")",
                   R"("Duration","usecond","12.5")", R"("SM Frequency","cycle/nsecond","1.25")",
                   R"("Memory Throughput","Gbyte/second","310.5")", R"("Grid Size","","80")",
                   R"("Dynamic Shared Memory Per Block","Kbyte/block","2.5")"}))
          .at(0),
      R"({"compute_pct": 70.5, "memory_pct": 64.25, "verdict": "balanced", "grid": "80x1x1",
      "profiled_duration_ns": 12500, "clock_hz": 1250000000, "dram_gb_per_second": 310.5,
      "dynamic_shared_bytes": 2500})");
}

TEST_F(KernelsCommand, ReadsDecimalCommas) {
  ExpectFields(RowsOfCsv(Details({R"("Duration","ns","21.058")", R"("SM [%]","%","1,30")"})).at(0),
               R"({"profiled_duration_ns": 21058, "compute_pct": 1.3})");
}

TEST_F(KernelsCommand, RefusesToGuessANumberFormat) {
  for (const Words& metrics : {Words{R"("SM [%]","%","12")", R"("Duration","us","1,024")"},
                               Words{R"("SM [%]","%","1,30")", R"("Duration","us","1.5")"}}) {
    const Outcome run = Read(Details(metrics));
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, ::testing::ContainsRegex("number format is ambiguous.* on line 3"));
  }
}

const std::string kRawPage =
    "my \"program says\n1,2\n==PROF== Connected to process 7\n"
    R"("ID","Process ID","Kernel Name","Block Size","Grid Size","Device","CC","gpu__time_duration.sum",)"
    R"("sm__throughput.avg.pct_of_peak_sustained_elapsed","launch__func_cache_config",)"
    R"("gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed","launch__sm_count",)"
    R"("launch__registers_per_thread","launch__shared_mem_per_block_static")"
    "\n"
    R"("","","","","","","","us","%","","%","SM","register/thread","byte/block")"
    "\n"
    R"x("0","7","a","(256, 1, 1)","(4, 1, 1)","0","8.0","1,000.50","10","None","20","108","128","0")x"
    "\n"
    R"x("1","7","a","(256, 1, 1)","(4, 1, 1)","0","8.0","2,000.50","20","None","30","108","128","0")x"
    "\n"
    R"x("2","7","=b","(32, 1, 1)","(9000, 1, 1)","0","8.0","5","n/a","None","20","108","16","0")x"
    "\n";

TEST_F(KernelsCommand, ReadsTheRawPageAndAveragesLaunches) {
  const Json rows = RowsOfCsv(kRawPage);
  ExpectFields(rows.at(0), R"({"name": "a", "profiled_launches": 2, "profiled_duration_ns": 1500500,
      "compute_pct": 15, "memory_pct": 25, "verdict": "small-grid", "theoretical_occupancy_pct": 25})");
  ExpectFields(rows.at(1),
               R"({"compute_pct": null, "verdict": null, "occupancy_limiter": "blocks"})");
  EXPECT_THAT(Prof({"kernels", "in.csv", "--format=csv"}).out, HasSubstr("\n'=b,"));
}

TEST_F(KernelsCommand, ABomCrlfAndBlankLinesChangeNothing) {
  std::string untidy = "\xEF\xBB\xBF";
  for (const std::string& line : Lines(kRawPage)) untidy += line + "\r\n\r\n";
  EXPECT_EQ(RowsOfCsv(untidy), RowsOfCsv(kRawPage));
}

TEST_F(KernelsCommand, ReadsATransposedExportOfSeveralLaunches) {
  const Json rows = RowsOfCsv(
      "ID,0,1\nFunction Name,a,b\ngpu__time_duration.sum [ms],2.5,1.5\n"
      "sm__throughput.avg.pct_of_peak_sustained_elapsed [%],60,59.99\n"
      "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed [%],5,59.99\n");
  ExpectFields(rows.at(0),
               R"({"name": "a", "verdict": "compute", "profiled_duration_ns": 2500000})");
  ExpectFields(rows.at(1), R"({"name": "b", "verdict": "latency"})");
}

TEST_F(KernelsCommand, ReadsSemicolonsAndJoinedExports) {
  const Json rows = RowsOfCsv(
      "ID;Kernel Name;Metric Name;Metric Unit;Metric "
      "Value\n0;a;Duration;us;2,5\n0;b;Duration;us;1,5\n");
  ExpectFields(rows.at(0), R"({"name": "a", "profiled_duration_ns": 2500})");
  ExpectFields(rows.at(1), R"({"name": "b", "profiled_duration_ns": 1500})");
}

TEST_F(KernelsCommand, RefusesAnUnknownUnitAndWritingOverItsInput) {
  EXPECT_THAT(Read(Details({R"("Duration","ticks","5")"})).err,
              HasSubstr("line 2: unknown unit 'ticks'"));
  Read(kRawPage);
  EXPECT_EQ(Prof({"kernels", "in.csv", "--log-file=./in.csv"}).status, 2);
  EXPECT_EQ(ReadFile(folder_ / "in.csv"), kRawPage);
}

TEST_F(KernelsCommand, ACutRowIsNamedAndTheRestIsKept) {
  const Outcome run = Read(kRawPage.substr(0, kRawPage.size() - 30));
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.err, HasSubstr("line 8 is cut short"));
  EXPECT_THAT(run.out, HasSubstr("small-grid"));
}

}  // namespace
}  // namespace prof::test
