// A library of the host's that uses CUDA and NVTX in its constructor, before a preloaded one runs.
#include <cuda.h>
#include <nvtx3/nvToolsExt.h>

__attribute__((constructor)) static void StartEarly() {
  nvtxRangePushA("in constructor");
  CUcontext context = nullptr;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  nvtxRangePop();
}
