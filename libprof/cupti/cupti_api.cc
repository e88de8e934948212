#include "libprof/cupti/cupti_api.h"

#include <dlfcn.h>

#include "libprof/base/platform.h"
#include "libprof/cupti/cupti_search.h"

namespace prof {
namespace {

template <typename Function>
bool Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) dlerror();
  return function != nullptr;
}

Error Unusable(std::string message) { return {Error::Code::kSystem, std::move(message)}; }

}  // namespace

MaybeError CuptiApi::Load(const std::string& chosen, uint32_t driver_version) {
  void* library = OpenCupti(chosen, driver_version).library;
  if (library == nullptr && !chosen.empty()) {
    return Unusable("no libcupti could be loaded from LIBPROF_CUPTI=" + chosen);
  }
  if (library == nullptr) {
    return Unusable("no libcupti that suits the driver was found (set LIBPROF_CUPTI to its path)");
  }
  const char* missing = nullptr;
#define PROF_REQUIRE(name) \
  if (!Resolve(library, #name, name)) missing = #name;
#define PROF_TRY(name) Resolve(library, #name, name);
  PROF_CUPTI_REQUIRED(PROF_REQUIRE)
  PROF_CUPTI_OPTIONAL(PROF_TRY)
#undef PROF_REQUIRE
#undef PROF_TRY
  if (missing != nullptr) return Unusable(std::string("the libcupti found lacks ") + missing);

  path = ObjectPath(reinterpret_cast<const void*>(cuptiGetVersion));
  if (const CUptiResult result = cuptiGetVersion(&version); result != CUPTI_SUCCESS) {
    return Unusable(Describe("cuptiGetVersion", result));
  }
  if (version < kCuptiOfCuda120) return Unusable(path + " is older than CUDA 12");
  return std::nullopt;
}

std::string CuptiApi::Describe(const std::string& call, CUptiResult result) const {
  const char* name = nullptr;
  if (cuptiGetResultString(result, &name) != CUPTI_SUCCESS || name == nullptr) name = "an error";
  return call + " failed with " + name + " (" + std::to_string(result) + ")";
}

}  // namespace prof
