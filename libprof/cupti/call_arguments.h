// What the driver's launch, copy and memset calls ask for, read from their parameters. The runtime
// makes these same calls, and their callbacks fire inside its own.
#pragma once

#include <cupti.h>

#include <array>
#include <cstdint>
#include <span>

#include "libprof/cupti/device_ranges.h"
#include "proto/trace_wire.h"

namespace prof {

struct GpuRequest {
  wire::EventKind kind = wire::EventKind::kUnknown;
  CUstream stream = nullptr;
  CUfunction function = nullptr;
  std::array<uint32_t, 3> grid{};
  std::array<uint32_t, 3> block{};
  uint32_t shared_bytes = 0;
  wire::Direction direction = wire::Direction::kUnknown;
  uint64_t bytes = 0;
};

struct WatchedCall {
  CUpti_CallbackId id;
  // Its null stream is the calling thread's own.
  bool per_thread_stream;
  GpuRequest (*read)(const void* params, const DeviceRanges& ranges);
};

std::span<const WatchedCall> WatchedCalls();

// Those that launch a kernel. They can be read on entry too.
std::span<const WatchedCall> LaunchCalls();

}  // namespace prof
