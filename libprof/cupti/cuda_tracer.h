#pragma once

#include <atomic>
#include <functional>

#include "libprof/base/worker.h"
#include "libprof/cupti/activity_buffers.h"
#include "libprof/cupti/activity_kinds.h"
#include "libprof/cupti/cupti_api.h"

namespace prof {

// Holds CUPTI's one subscription, and keeps its records flowing. Calls to Start() and Stop() must
// not overlap. Never destroyed, and CUPTI is never finalised: both race with other threads.
class CudaTracer {
 public:
  // `drain` waits, for a bounded time, until the writer has read the buffers returned so far.
  CudaTracer(BufferPool& pool, Logbook& logbook, std::function<void()> drain);

  EventSource& source() { return buffers_; }

  // Call inside the driver's injection, or once it is up. On failure no CUDA event is recorded.
  MaybeError Start(const Options& options, bool driver_is_up);

  // Takes back every buffer without unfinished records. Thread-safe.
  void Flush();

  // Switches activity off and takes back every buffer. GPU work that is still running after a
  // short wait is counted as untimed.
  void Stop();

  // After Stop() and a drain, as the process exits: makes no further call to CUPTI.
  void Retire() { buffers_.Retire(); }

 private:
  static void CUPTIAPI OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                  const void* data) noexcept;
  MaybeError Connect(const Options& options);
  MaybeError Subscribe();
  void FlushNow(uint32_t flags);

  Logbook& logbook_;
  const std::function<void()> drain_;
  CuptiApi api_;
  ActivityBuffers buffers_;
  ActivityKinds kinds_;
  // Flushes run here, so that a CUPTI that blocks holds up neither the host nor the writer.
  Worker flusher_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  bool connected_ = false;
  std::atomic<bool> running_ = false;
  std::atomic<bool> cupti_gone_ = false;
};

}  // namespace prof
