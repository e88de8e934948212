#include "libprof/cupti/driver.h"

#include <dlfcn.h>

namespace prof {

void* DriverSymbol(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  if (driver == nullptr) return nullptr;
  void* symbol = dlsym(driver, name);
  dlclose(driver);
  return symbol;
}

uint32_t DriverVersion() {
  int version = 0;
  return PROF_DRIVER(cuDriverGetVersion, &version) == CUDA_SUCCESS ? version : 0;
}

bool DriverIsUp() {
  CUcontext context = nullptr;
  return PROF_DRIVER(cuCtxGetCurrent, &context) == CUDA_SUCCESS;
}

}  // namespace prof
