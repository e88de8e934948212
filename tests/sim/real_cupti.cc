#include "tests/sim/real_cupti.h"

#include <dlfcn.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <mutex>

#include "tests/sim/faults.h"
#include "tests/sim/header_cupti.h"

namespace simgpu {
namespace {

constexpr CUpti_CallbackId kFirstAddedId = 2000;

std::mutex added_mutex;
auto& added_names = *new std::deque<std::string>();

// SIMGPU_REAL_DRIVER gives it NVIDIA's libcuda to talk to, in a namespace where ours is not seen.
void* Open(const char* path) {
  const char* driver_path = std::getenv("SIMGPU_REAL_DRIVER");
  if (driver_path == nullptr) return dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  void* driver = dlmopen(LM_ID_NEWLM, driver_path, RTLD_LAZY);
  Lmid_t space = 0;
  return driver != nullptr && dlinfo(driver, RTLD_DI_LMID, &space) == 0
             ? dlmopen(space, path, RTLD_LAZY)
             : nullptr;
}

template <typename Function>
void Resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  Require(function != nullptr, "the real libcupti has the functions that we pass to it");
}

}  // namespace

const RealCupti& RealCupti::Get() {
  static const RealCupti kReal = [] {
    const char* chosen = std::getenv("SIMGPU_REAL_CUPTI");
    if (chosen == nullptr ? CUPTI_API_VERSION >= 130200 : std::string(chosen) == "none")
      return HeaderCupti();
    void* opened = Open(chosen == nullptr ? SIMGPU_REAL_CUPTI : chosen);
    Require(opened != nullptr, "the real libcupti can be loaded; SIMGPU_REAL_CUPTI names it");
    RealCupti real;
    real.library = opened;
    decltype(&cuptiGetVersion) get_version = nullptr;
    Resolve(opened, "cuptiGetVersion", get_version);
    Resolve(opened, "cuptiActivityGetNextRecord", real.next_record);
    Resolve(opened, "cuptiGetCallbackName", real.callback_name);
    Resolve(opened, "cuptiGetResultString", real.result_string);
    get_version(&real.version);
    return real;
  }();
  return kReal;
}

void* RealCupti::Symbol(const char* name) const {
  if (library == nullptr) return nullptr;
  // It opens this by name, and does not look in its own folder.
  [[maybe_unused]] static void* const kHost = [this] {
    Dl_info place{};
    dladdr(reinterpret_cast<void*>(result_string), &place);
    const std::string path = place.dli_fname;
    return dlopen((path.substr(0, path.rfind('/')) + "/libnvperf_host.so").c_str(), RTLD_LAZY);
  }();
  return dlsym(library, name);
}

size_t RealCupti::RecordBytes(CUpti_ActivityKind kind) const {
  // Whatever the stride, the walker finds another record of this kind there.
  alignas(8) std::array<CUpti_ActivityKind, 512> records;
  records.fill(kind);
  auto* const buffer = reinterpret_cast<uint8_t*>(records.data());
  CUpti_Activity* record = nullptr;
  for (int step = 0; step < 2; ++step) {
    Require(next_record(buffer, sizeof(records), &record) == CUPTI_SUCCESS,
            "the real libcupti knows each kind of record that we write");
  }
  return reinterpret_cast<uint8_t*>(record) - buffer;
}

CUpti_CallbackId CallbackIdOf(CUpti_CallbackDomain domain, const std::string& name) {
  for (CUpti_CallbackId id = 1; id < kFirstAddedId; ++id) {
    const char* known = nullptr;
    if (RealCupti::Get().callback_name(domain, id, &known) == CUPTI_SUCCESS && name == known)
      return id;
  }
  const std::lock_guard lock(added_mutex);
  added_names.push_back(name);
  return kFirstAddedId + added_names.size() - 1;
}

const char* AddedCallbackName(CUpti_CallbackId id) {
  const std::lock_guard lock(added_mutex);
  return id - kFirstAddedId < added_names.size() ? added_names[id - kFirstAddedId].c_str()
                                                 : nullptr;
}

}  // namespace simgpu
