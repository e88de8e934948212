// Each GPU's work, and why it was idle in between. docs/analysis.md gives the method.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tools/trace/call_stacks.h"
#include "tools/trace/range_owners.h"
#include "tools/trace/trace.h"

namespace prof {

enum class Cause : uint8_t {
  kSync,
  kCopy,
  kAllocation,
  kHost,
  kLaunch,
  kOtherCall,
  kModuleLoad,
  kQueued,
  kProfiler,
  kUnrecorded,
  kUnknown,
};
inline constexpr size_t kCauses = static_cast<size_t>(Cause::kUnknown) + 1;

// "sync", and "Host blocked in a sync".
std::string CauseKey(Cause cause);
std::string Label(Cause cause);

// A part of a gap that has one cause.
struct Slice {
  Interval when;
  Cause cause = Cause::kUnknown;
  // The call or overhead, or for kHost the enclosing range. May be null.
  const TraceEvent* detail = nullptr;
};

// Not where recording was off, or paused for counters: the GPU may have been busy then.
inline bool IsIdle(const Slice& slice) {
  return slice.cause != Cause::kUnrecorded &&
         (slice.cause != Cause::kProfiler || slice.detail != nullptr);
}

// With the range, for the host.
std::string Label(const Slice& slice);

struct Gap {
  Interval when;
  // The work that ended last before it, and the work that ends it.
  const TraceEvent* before = nullptr;
  const TraceEvent* after = nullptr;
  // In order of time. They cover the gap exactly.
  std::span<const Slice> slices;
};

// One process's use of one device.
struct Lane {
  // Its slices that pass IsIdle().
  int64_t IdleNs() const;

  // When work whose shape passes `test` was running.
  template <typename Test>
  Intervals BusyWith(Test test) const {
    Intervals parts;
    parts.reserve(work.size());
    for (const TraceEvent* event : work) {
      if (test(*event->shape)) Extend(parts, event->interval());
    }
    return parts;
  }

  size_t process = 0;
  std::optional<uint32_t> device;
  // In order of start, and never empty.
  std::vector<const TraceEvent*> work;
  Interval span;
  Intervals busy;
  std::vector<Gap> gaps;
  // What the gaps' slices point into.
  std::vector<std::vector<Slice>> slice_blocks;
};

// `trace` must outlive it.
struct Timeline {
  explicit Timeline(const Trace& events);

  const Process& ProcessOf(const Lane& lane) const {
    return trace.recording.processes[lane.process];
  }
  // Empty if unknown.
  const v1::Device& DeviceOf(const Lane& lane) const;

  const Trace& trace;
  CallStacks stacks;
  // Both for each process.
  std::vector<RangeOwners> owners;
  std::vector<ThreadIndices> os_calls;
  std::vector<Lane> lanes;
};

}  // namespace prof
