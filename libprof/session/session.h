#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "libprof/base/error.h"
#include "libprof/cupti/cuda_tracer.h"
#include "libprof/host/nvtx_source.h"
#include "libprof/record/trace_file.h"
#include "libprof/record/writer_thread.h"
#include "proto/options.h"

namespace prof {

// The state of recording in one process. Thread-safe, and never destroyed. It has no thread, file
// or buffers until it is first started.
class Session {
 public:
  struct Hooks {
    NvtxNames& (*names)();
    // Called once CUPTI is loaded, so that an exit handler registered now runs before CUPTI's own.
    void (*on_cupti_loaded)();
  };

  // Relative paths are taken from `base_folder`. `parent` is the session inherited through fork().
  Session(Options options, std::string base_folder, Hooks hooks, const Session* parent);

  // Only while stopped. The next Start() begins a new trace.
  MaybeError Configure(std::string_view name, std::string_view value);

  // Opens a window. CUDA is recorded from now if the driver is up, or else once it starts.
  MaybeError Start();
  MaybeError Flush();
  // Closes the window and leaves the trace whole.
  MaybeError Stop();

  // Starts, unless Start() or Stop() was ever called. Errors are logged.
  void AutoStart();

  // Attaches to CUDA if recording. Called inside cuInit, or after it with `driver_is_up`.
  void AttachCuda(bool driver_is_up);

  // The two stages of exit: before CUDA shuts down, and after the host's last exit handler.
  void ReleaseCuda();
  void Exit();

  // Around fork(), in parent and child, so that the child can read options().
  void PrepareFork() { options_mutex_.lock(); }
  void FinishFork() { options_mutex_.unlock(); }

  // Called in a forked child, on the parent's session, which is not used again.
  void Abandon();

  // Null until the first start.
  NvtxSource* nvtx() const { return nvtx_.load(std::memory_order_acquire); }
  bool decided() const { return decided_.load(std::memory_order_acquire); }
  bool recording() const { return recording_; }
  Options options() const;

 private:
  MaybeError OpenWindow();
  MaybeError CreateMachinery();
  MaybeError CreateTrace(std::shared_ptr<ChunkWriter>& writer);
  void StopCuda();

  const std::string base_folder_;
  const Hooks hooks_;
  Logbook logbook_;
  WriterThread writer_;

  // Attaching to CUDA calls dlopen() under cuda_mutex_, and a library's constructor can call NVTX
  // inside dlopen(). So NVTX's way in takes only mutex_. The order is cuda_mutex_, then mutex_.
  std::timed_mutex cuda_mutex_;
  bool cuda_attached_ = false;
  // Set by exit, and in a child forked after CUDA started.
  std::atomic<bool> cuda_off_limits_ = false;
  std::atomic<bool> cupti_loaded_ = false;

  std::mutex mutex_;
  // Changing options_ or file_ takes both locks, and reading either one.
  mutable std::mutex options_mutex_;
  Options options_;
  std::shared_ptr<TraceFile> file_;
  bool needs_new_trace_ = true;
  bool exited_ = false;
  std::unique_ptr<BufferPool> pool_;
  std::atomic<CudaTracer*> cuda_ = nullptr;
  std::atomic<NvtxSource*> nvtx_ = nullptr;
  std::atomic<bool> recording_ = false;
  std::atomic<bool> decided_ = false;
};

}  // namespace prof
