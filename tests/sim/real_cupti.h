#pragma once

#include <cupti.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace simgpu {

// NVIDIA's own libcupti, for what it can do without a driver. SIMGPU_REAL_CUPTI picks another
// release than the toolkit's, and the simulated GPU then takes on its version and record sizes.
struct RealCupti {
  static const RealCupti& Get();

  // How far its walker steps over a record of this kind.
  size_t RecordBytes(CUpti_ActivityKind kind) const;

  // For the metric library's functions. Null if it has none of that name.
  void* Symbol(const char* name) const;

  uint32_t version = 0;
  decltype(&cuptiActivityGetNextRecord) next_record = nullptr;
  decltype(&cuptiGetCallbackName) callback_name = nullptr;
  decltype(&cuptiGetResultString) result_string = nullptr;
  void* library = nullptr;
};

// For replay: the id of a function as CUPTI names it. One that this release lacks gets a new id.
CUpti_CallbackId CallbackIdOf(CUpti_CallbackDomain domain, const std::string& name);
// The name behind such a new id, or null.
const char* AddedCallbackName(CUpti_CallbackId id);

}  // namespace simgpu
