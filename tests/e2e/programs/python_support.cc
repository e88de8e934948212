// NVTX for Python's ctypes: its own functions exist only in a header.
#include <nvtx3/nvToolsExt.h>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) int range_push(const char* name) {
  return nvtxRangePushA(name);
}

extern "C" __attribute__((visibility("default"))) int range_pop() { return nvtxRangePop(); }
// NOLINTEND(readability-identifier-naming)
