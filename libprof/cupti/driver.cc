#include "libprof/cupti/driver.h"

#include <dlfcn.h>
#include <link.h>

#include <cstring>

namespace prof {
namespace {

// dlopen() would search the whole library path for what is not loaded, in every process that
// inherits the preload.
bool DriverMayBeLoaded() {
  const auto is_driver = [](dl_phdr_info* module, size_t /*size*/, void* /*data*/) {
    return static_cast<int>(std::strstr(module->dlpi_name, "libcuda.so") != nullptr);
  };
  return dl_iterate_phdr(is_driver, nullptr) != 0;
}

}  // namespace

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
  return DriverMayBeLoaded() && PROF_DRIVER(cuCtxGetCurrent, &context) == CUDA_SUCCESS;
}

}  // namespace prof
