#pragma once

#include <cupti.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <span>

#include "proto/trace_wire.h"

namespace prof {

// Where device memory lies, as learnt from the driver's allocation calls. It gives a direction to
// copies that state none, since a callback may not ask the driver. Thread-safe, and bounded.
class DeviceRanges {
 public:
  static std::span<const CUpti_CallbackId> Callbacks();

  // Until this is called, an address that is not known may still be a device's.
  void MarkSeenFromTheStart();

  // For the exit of a driver call that succeeded. Ignores calls not in Callbacks().
  void OnCall(CUpti_CallbackId id, const void* params);

  wire::Direction DirectionOf(CUdeviceptr from, CUdeviceptr to) const;

 private:
  void Add(CUdeviceptr address, uint64_t bytes);
  void Remove(CUdeviceptr address);
  bool Holds(CUdeviceptr address) const;

  mutable std::mutex mutex_;
  bool knows_all_ = false;
  // Start to size, descending.
  std::map<CUdeviceptr, uint64_t, std::greater<>> ranges_;
};

}  // namespace prof
