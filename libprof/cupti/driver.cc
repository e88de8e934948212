#include "libprof/cupti/driver.h"

#include <cuda.h>
#include <dlfcn.h>

namespace prof {
namespace {

template <typename Result>
bool Ask(const char* function, Result& result) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return false;
  const auto call = reinterpret_cast<CUresult (*)(Result*)>(dlsym(driver, function));
  const bool answered = call != nullptr && call(&result) == CUDA_SUCCESS;
  dlclose(driver);
  return answered;
}

}  // namespace

uint32_t DriverVersion() {
  int version = 0;
  return Ask("cuDriverGetVersion", version) ? version : 0;
}

bool DriverIsUp() {
  CUcontext context = nullptr;
  return Ask("cuCtxGetCurrent", context);
}

}  // namespace prof
