#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "libprof/host/module_map.h"
#include "libprof/host/python_frames.h"
#include "libprof/record/buffer_chain.h"
#include "libprof/record/event_source.h"
#include "proto/options.h"

namespace prof {

// Call stacks at CUDA calls and the starts of ranges, on their way to the writer. Thread-safe, and
// never destroyed.
class StackLog : public EventSource {
 public:
  // `widen` makes a correlation id whole, on the writer thread.
  StackLog(BufferPool& pool, Logbook& logbook, std::function<uint64_t(uint32_t)> widen)
      : logbook_(logbook), widen_(std::move(widen)), chain_(pool) {}

  void SetPoints(StackPoints native, StackPoints python);

  void AtCall(uint32_t correlation_id) { Capture(call_kinds_, correlation_id); }
  void AtRange() { Capture(range_kinds_, 0); }

  void Drain(ChunkWriter& writer) override;

 private:
  struct Entry;

  void Capture(const std::atomic<uint8_t>& wanted, uint32_t correlation_id) {
    if (const uint8_t kinds = wanted.load(std::memory_order_relaxed)) Take(kinds, correlation_id);
  }
  void Take(uint8_t kinds, uint32_t correlation_id) noexcept;
  void Append(uint8_t kinds, uint32_t correlation_id);
  const PythonFrames* Python();

  Logbook& logbook_;
  const std::function<uint64_t(uint32_t)> widen_;
  std::atomic<uint8_t> call_kinds_ = 0;
  std::atomic<uint8_t> range_kinds_ = 0;
  std::atomic<bool> looked_for_python_ = false;
  // Among the host's threads only; the writer never takes it.
  std::mutex mutex_;
  std::optional<PythonFrames> python_;
  BufferChain chain_;
  // The writer's own.
  ModuleMap modules_;
};

}  // namespace prof
