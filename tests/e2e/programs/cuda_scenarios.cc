#include <nvtx3/nvToolsExt.h>

#include <array>

#include "tests/e2e/programs/scenario.h"

using scenario::Launch;
using scenario::LaunchAndSync;

SCENARIO(Kernels) {
  for (const std::string& name : arguments) LaunchAndSync(name.c_str(), 10);
}

SCENARIO(WorkThenLinger) {
  nvtxRangePushA("outermost");
  scenario::Ranges("step", 100);
  LaunchAndSync("kernel", 100);
  scenario::Linger();
  nvtxRangePop();
}

SCENARIO(TwoDevices) {
  EXPECT(cuInit(0) == CUDA_SUCCESS);
  std::array<CUdeviceptr, 2> memory{};
  for (int device = 0; device < 2; ++device) {
    CUcontext context = nullptr;
    cuDevicePrimaryCtxRetain(&context, device);
    cuMemAlloc(&memory[device], 4096);
    LaunchAndSync("kernel", device + 1);
  }
  cuMemcpyDtoD(memory[1], memory[0], 4096);
  cuMemFree(memory[0]);
}

// 8 s on the simulated GPU, which nothing waits for.
SCENARIO(UnfinishedKernel) {
  LaunchAndSync("finished");
  Launch("unfinished", 1, 500'000'000);
}

SCENARIO(NoFinalSync) { Launch("kernel", 10, 50'000); }

SCENARIO(Polling) {
  Launch("kernel");
  CUevent event = nullptr;
  cuEventCreate(&event, 0);
  cuEventRecord(event, nullptr);
  for (int i = 0; i < 3; ++i) cuEventQuery(event);
  cuEventSynchronize(event);
}
