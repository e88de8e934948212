// A launch here has 64 threads in each block, and the simulated sm__inst_executed.sum is its number
// of threads. So its grid tells which launch a value belongs to.
#include <atomic>
#include <fstream>
#include <thread>

#include "tests/e2e/programs/scenario.h"

using scenario::Launch;
using scenario::LaunchAndSync;

namespace {

void UseDevice(int device) {
  CUcontext context = nullptr;
  EXPECT(cuInit(0) == CUDA_SUCCESS && cuDevicePrimaryCtxRetain(&context, device) == CUDA_SUCCESS);
}

CUgraphExec CaptureGraph() {
  CUstream stream = nullptr;
  CUfunction function = nullptr;
  CUgraph graph = nullptr;
  CUgraphExec executable = nullptr;
  cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
  cuModuleGetFunction(&function, nullptr, "in_graph");
  EXPECT(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
  for (int i = 0; i < 3; ++i)
    cuLaunchKernel(function, 1, 1, 1, 64, 1, 1, 0, stream, nullptr, nullptr);
  EXPECT(cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS);
  cuGraphInstantiate(&executable, graph, 0);
  return executable;
}

}  // namespace

// demo::Scale<float>(float*) with grids 1 to 6, each followed by `other` with grids 101 to 106.
SCENARIO(Growing) {
  for (unsigned blocks = 1; blocks <= 6; ++blocks) {
    Launch("_ZN4demo5ScaleIfEEvPT_", 1, blocks);
    Launch("other", 1, 100 + blocks);
  }
  cuCtxSynchronize();
  scenario::Say("finished");
}

SCENARIO(ThreeNatures) {
  for (int round = 0; round < 10; ++round) {
    Launch("copy_kernel", 1, 8000);
    Launch("fma_kernel", 1, 4000);
    Launch("chase_kernel", 1, 2000);
    Launch("chase_kernel", 1, 2);
  }
  LaunchAndSync("once");
}

SCENARIO(Unprofilable) {
  LaunchAndSync("ncclDevKernel_AllReduce_Sum_f32_RING_LL", 4);
  CUgraphExec graph = CaptureGraph();
  for (int i = 0; i < 2; ++i) {
    cuGraphLaunch(graph, nullptr);
    LaunchAndSync("plain");
  }
}

// Thread N launches grids of N + 1 on device N % 2, while another copies and launches graphs.
SCENARIO(ManyLaunchers) {
  UseDevice(0);
  CUgraphExec graph = CaptureGraph();
  CUdeviceptr memory = 0;
  cuMemAlloc(&memory, sizeof(int));
  std::atomic<int> launching = 4;
  scenario::InThreads(5, [&](int index) {
    UseDevice(index % 2);
    if (index < 4) {
      Launch("shared", 20, index + 1);
      --launching;
      return;
    }
    for (; launching > 0; scenario::SleepMs(1)) {
      cuGraphLaunch(graph, nullptr);
      cuMemcpyHtoD(memory, &index, sizeof(index));
    }
  });
  for (int device = 0; device < 2; ++device) {
    UseDevice(device);
    cuCtxSynchronize();
  }
}

// Counts its runs in a file, and from the second on launches one kernel in place of another.
SCENARIO(ChangesBetweenRuns) {
  const bool first = !std::ifstream("ran").good();
  std::ofstream("ran") << "yes";
  Launch(first ? "early" : "late", 1, 5);
  Launch("steady", 1, first ? 7 : 8);
  Launch("steady", 1, first ? 8 : 7);
  cuCtxSynchronize();
}

SCENARIO(FailedLaunch) {
  Launch("fails", 1, 0);
  LaunchAndSync("works");
}
