#include <set>

#include "tests/e2e/fixture.h"

namespace prof::test {
namespace {

const std::string kWorkload = kBuild + "/tests/bin/sim/workload";
const std::string kExamples = kBuild + "/examples/sim/";

int64_t EndOf(const Json& event) {
  return event["start_ns"].get<int64_t>() + event["duration_ns"].get<int64_t>();
}

class Cuda : public EndToEnd {
 protected:
  // The workload prints what it did.
  void ExpectWorkloadIsExact(const Variables& variables) {
    ExpectExact(Record({kWorkload}, variables));
  }

  void ExpectExact(const Outcome& run) {
    EXPECT_EQ(run.err, "");
    const Json truth = Json::parse(run.out);
    const Json stats = Stats();
    for (const auto& [section, column] :
         {std::pair("counts", "count"), std::pair("bytes", "bytes")}) {
      for (const auto& report : truth[section].items()) {
        for (const auto& row : report.value().items()) {
          EXPECT_EQ(RowNamed(stats[report.key()], row.key())[column], row.value()) << row.key();
        }
      }
    }
    EXPECT_THAT(stats["kernels"], SizeIs(2));
    EXPECT_EQ(Info()["complete"], true);
  }
};

TEST_F(Cuda, UnmodifiedProgramGivesExactCountsSizesAndDemangledNames) { ExpectWorkloadIsExact({}); }

TEST_F(Cuda, TheSimulatedGpuAlsoWorksWithoutTheRealCupti) {
  ExpectWorkloadIsExact({{"SIMGPU_REAL_CUPTI", "none"}});
}

class CudaRelease : public Cuda,
                    public ::testing::WithParamInterface<std::pair<std::string, int>> {};

// The records have that release's sizes, and its own library walks them.
TEST_P(CudaRelease, OneBinaryServesIt) {
  const auto& [release, cupti_version] = GetParam();
  const std::string major = release.substr(0, 2);
  const std::string real = kNvidia + "/cupti-" + release + "/lib/libcupti.so." + major;
  if (!std::filesystem::exists(real)) GTEST_SKIP() << kNoNvidia;
  ExpectWorkloadIsExact({{"SIMGPU_REAL_CUPTI", real},
                         {"SIMGPU_DRIVER_VERSION", major + "0" + release.substr(3) + "0"},
                         {"LIBPROF_CUDA_MEMORY_USAGE", "1"},
                         {"LD_LIBRARY_PATH", kBuild + "/sim:" + kBuild + "/sim/cuda12"}});
  EXPECT_EQ(Dump("process")[0]["cupti_version"], cupti_version);
  EXPECT_EQ(Sum(Dump("allocation"), "bytes"), 3 << 20);
  EXPECT_EQ(Dump("device")[0]["sm_count"], 32);
  // Fields that older records lack must not be read from the record that follows.
  for (const Json& copy : Dump("memcpy")) EXPECT_FALSE(copy.contains("copy_count"));
  EXPECT_EQ(Dump("sync")[0].contains("result"), release != "12.1");
  EXPECT_EQ(Dump("overhead")[0].contains("correlation_id"), release != "12.1");
}

INSTANTIATE_TEST_SUITE_P(Cupti, CudaRelease,
                         ::testing::Values(std::pair("12.1", 18), std::pair("12.8", 26)),
                         [](const auto& test) {
                           return "Version" + std::to_string(test.param.second);
                         });

// This release works only beside NVIDIA's own driver library.
TEST_F(Cuda, OneBinaryServesCupti132) {
  const std::string real = kNvidia + "/cupti-13.2/lib/libcupti.so.13";
  if (!std::filesystem::exists(real) || !std::filesystem::exists(kRealDriver))
    GTEST_SKIP() << kNoNvidia;
  std::filesystem::copy_file(real, folder_ / "real_cupti.so");
  Invocation invocation =
      Command({"./workload"}, {{"LD_PRELOAD", folder_ / "libprof.so"},
                               {"LD_LIBRARY_PATH", folder_.path()},
                               {"SIMGPU_REAL_CUPTI", folder_ / "real_cupti.so"},
                               {"SIMGPU_REAL_DRIVER", folder_ / "driver/libcuda.so.1"}});
  StageForRealDriver({kLibrary, kWorkload, kBuild + "/sim/libcuda.so.1",
                      kBuild + "/sim/libcudart.so.13", kBuild + "/sim/libcupti.so.13"},
                     invocation);
  ExpectExact(test::Run(invocation));
  EXPECT_EQ(Dump("process")[0]["cupti_version"], 130200);
}

// The sizes come from each release's library, above; where the fields lie comes from its header.
TEST_F(Cuda, TheFieldsThatWeReadLieWhereEachReleasePutsThem) {
  if (!std::filesystem::exists(kNvidia + "/cupti-13.2")) GTEST_SKIP() << kNoNvidia;
  const auto offsets = [&](const std::string& headers, const std::string& newest) {
    const Outcome build =
        Exec({"c++", "-I" + headers, std::string("-I") + PROF_CUDA_HEADERS, "-DNEWEST=" + newest,
              kSource + "/tests/e2e/programs/record_offsets.cc", "-o", "offsets"});
    EXPECT_EQ(build.status, 0) << build.err;
    return Exec({"./offsets"}).out;
  };
  const std::string ours = offsets(PROF_CUPTI_HEADERS, "0");
  EXPECT_THAT(ours, HasSubstr("Kernel.start 16 8"));
  for (const auto& [release, number] :
       {std::pair("12.1", "121"), std::pair("12.8", "128"), std::pair("13.2", "132")}) {
    EXPECT_EQ(offsets(kNvidia + "/cupti-" + release + "/targets/x86_64-linux/include", number),
              ours)
        << release;
  }
}

TEST_F(Cuda, KernelsKeepTheirShapeAndFollowTheirLaunchInsideItsRange) {
  Record({kWorkload});
  std::map<uint64_t, Json> calls;
  for (const Json& call : Dump("api")) calls[call["correlation_id"]] = call;
  std::map<uint32_t, Json> ranges;
  for (const Json& range : Dump("range")) ranges[range["thread"]] = range;

  std::map<uint32_t, int64_t> stream_ends_ns;
  for (const Json& kernel : Dump("kernel")) {
    if (kernel["name"] == "timed_kernel") continue;
    ASSERT_EQ(kernel["symbol"], "_ZN4demo9IncrementIfLi1EEEvPT_");
    ASSERT_EQ(Json::array({kernel["grid_x"], kernel["grid_y"], kernel["grid_z"], kernel["block_x"],
                           kernel["dynamic_shared_bytes"]}),
              Json::array({3, 2, 1, 128, 256}));
    const Json& launch = calls.at(kernel["correlation_id"]);
    const Json& range = ranges.at(launch["thread"]);
    ASSERT_EQ(launch["name"], "cudaLaunchKernel");
    ASSERT_GT(kernel["start_ns"], launch["start_ns"]);
    ASSERT_GT(launch["start_ns"], range["start_ns"]);
    ASSERT_LT(EndOf(kernel), EndOf(range) + 1000);
    ASSERT_GE(kernel["start_ns"], std::exchange(stream_ends_ns[kernel["stream"]], EndOf(kernel)));
  }
  EXPECT_THAT(stream_ends_ns, SizeIs(4));
}

TEST_F(Cuda, CopiesKeepTheirMemoryKinds) {
  Record({kWorkload});
  std::map<int64_t, std::string> kinds;
  for (const Json& copy : Dump("memcpy")) {
    kinds[copy["bytes"]] =
        copy["source_memory"].get<std::string>() + ">" + copy["memory"].get<std::string>();
  }
  EXPECT_EQ(kinds, (std::map<int64_t, std::string>{{777, "device>pinned"},
                                                   {12345, "pinned>device"},
                                                   {1 << 19, "device>device"},
                                                   {1 << 20, "pageable>device"}}));
}

TEST_F(Cuda, RecordsPeerCopiesAllocationsAndEachDevice) {
  Record({kHost, "TwoDevices"}, {{"LIBPROF_CUDA_MEMORY_USAGE", "true"}});
  const Json copy = Dump("memcpy").at(0);
  EXPECT_EQ(copy["direction"], "peer_to_peer");
  EXPECT_EQ(copy["source_device"], 0);
  EXPECT_EQ(copy["destination_device"], 1);
  const Json allocations = Dump("allocation");
  ASSERT_THAT(allocations, SizeIs(2));
  EXPECT_EQ(Dump("free").at(0)["address"], allocations[0]["address"]);
  const Json gpus = Stats()["gpu"];
  ASSERT_THAT(gpus, SizeIs(2));
  EXPECT_EQ(gpus[0]["events"], 1);
  EXPECT_EQ(gpus[1]["events"], 3);
  EXPECT_EQ(Dump("device").at(1)["max_threads_per_block"], 1024);
  EXPECT_EQ(Dump("overhead").at(0)["overhead_kind"], "lazy_function_loading");
}

TEST_F(Cuda, LeavesAllocationsOutUnlessAsked) {
  Record({kHost, "TwoDevices"});
  EXPECT_THAT(Dump("allocation"), IsEmpty());
}

TEST_F(Cuda, RecordsGraphsByNode) {
  Record({kExamples + "graph_replay"});
  const Json kernels = Stats()["kernels"];
  EXPECT_EQ(CountOf(kernels, "void Add<1>(int*)"), 20);
  EXPECT_EQ(CountOf(kernels, "void Add<2>(int*)"), 40);
  std::set<uint64_t> nodes;
  for (const Json& kernel : Dump("kernel"))
    nodes.insert(kernel.at("graph_node_id").get<uint64_t>());
  EXPECT_THAT(nodes, SizeIs(3));
}

TEST_F(Cuda, RecordsWholeGraphsOnRequest) {
  Record({kExamples + "graph_replay"}, {{"LIBPROF_CUDA_GRAPH_TRACE", "graph"}});
  EXPECT_THAT(Dump("graph"), SizeIs(20));
  EXPECT_THAT(Dump("kernel"), IsEmpty());
}

TEST_F(Cuda, RecordsMigrations) {
  Record({kExamples + "unified_memory"});
  EXPECT_EQ(RowNamed(Stats()["memcpy"], "Unified Host-to-Device")["bytes"], 4 << 20);
}

TEST_F(Cuda, TellsPollsFromWaits) {
  Record({kHost, "Polling"});
  const Json syncs = Stats()["sync"];
  EXPECT_EQ(CountOf(syncs, "Event Query"), 3);
  EXPECT_EQ(CountOf(syncs, "Event Synchronize"), 1);
}

TEST_F(Cuda, WaitsBrieflyAtExitForRunningKernels) {
  Record({kHost, "NoFinalSync"});
  EXPECT_EQ(CountOf(Stats()["kernels"], "kernel"), 10);
}

TEST_F(Cuda, CountsAKernelThatOutlivesTheProgramAsUntimed) {
  Record({kHost, "UnfinishedKernel"});
  EXPECT_THAT(Stats()["kernels"], SizeIs(1));
  EXPECT_EQ(Info()["untimed_records"], 1);
  EXPECT_THAT(Prof({"stats", "."}).err, HasSubstr("1 record (kernel 1) left out"));
}

TEST_F(Cuda, CorrelationIdsKeepGrowingPast32Bits) {
  Record({kHost, "Kernels", "kernel"}, {{"SIMGPU_FIRST_CORRELATION_ID", "-6"}});
  const Json kernels = Dump("kernel");
  EXPECT_EQ(kernels.at(0)["correlation_id"], (int64_t{1} << 32) - 5);
  EXPECT_EQ(kernels.at(9)["correlation_id"], (int64_t{1} << 32) + 4);
}

TEST_F(Cuda, TheTrainingExamplesDifferInTheirPlantedFaults) {
  Record({kExamples + "train_slow"});
  Record({kExamples + "train_fixed"});
  const Json slow = Stats("train_slow");
  const Json fixed = Stats("train_fixed");
  EXPECT_EQ(CountOf(slow["kernels"], "Update(float*, float const*)"), 50 * 64);
  EXPECT_EQ(CountOf(fixed["kernels"], "Update(float*, float const*)"), 50);
  EXPECT_EQ(CountOf(slow["api"], "cudaDeviceSynchronize"), 50);
  EXPECT_EQ(CountOf(fixed["api"], "cudaDeviceSynchronize"), 0);
  EXPECT_EQ(Dump("memcpy", "train_slow").at(0)["source_memory"], "pageable");
  EXPECT_EQ(Dump("memcpy", "train_fixed").at(0)["source_memory"], "pinned");
}

TEST_F(Cuda, EveryReportSaysThatTheGpuIsSimulated) {
  Record({kHost, "Kernels", "kernel"});
  EXPECT_THAT(Prof({"stats", ".", "--report", "kernels"}).out, HasSubstr("Simulated GPU"));
  for (const char* command : {"stats", "info", "dump"}) {
    EXPECT_THAT(Prof({command, ".", "--format", "csv"}).err, HasSubstr("not measurements"));
  }
}

}  // namespace
}  // namespace prof::test
