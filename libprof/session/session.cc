#include "libprof/session/session.h"

#include <chrono>

#include "libprof/base/log.h"
#include "libprof/base/platform.h"
#include "libprof/cupti/driver.h"
#include "libprof/record/output_path.h"
#include "libprof/session/memory_budget.h"
#include "libprof/session/print_stats.h"
#include "proto/spelling.h"

namespace prof {
namespace {

// Another thread may be stuck inside CUPTI with the lock.
constexpr std::chrono::seconds kCudaLockWait(10);

Error WrongState(std::string message) { return {Error::Code::kWrongState, std::move(message)}; }

}  // namespace

Session::Session(Options options, std::string base_folder, Hooks hooks, const Session* parent)
    : base_folder_(std::move(base_folder)),
      hooks_(hooks),
      logbook_(TraceClock()),
      writer_(logbook_),
      options_(std::move(options)) {
  if (parent == nullptr || !parent->cupti_loaded_) return;
  cupti_loaded_ = true;
  cuda_off_limits_ = true;
  logbook_.Note("forked after CUDA had started, so only NVTX is recorded");
}

Options Session::options() const {
  const std::lock_guard lock(options_mutex_);
  return options_;
}

MaybeError Session::Configure(std::string_view name, std::string_view value) {
  const OptionSpec* spec = FindOption(name);
  if (spec == nullptr) {
    std::vector<std::string> names;
    for (const OptionSpec& known : OptionSpecs()) names.emplace_back(known.name);
    return Error{Error::Code::kInvalidArgument,
                 "unknown option '" + std::string(name) + "'" + DidYouMean(name, names)};
  }
  const std::lock_guard lock(mutex_);
  if (recording_) return WrongState("options cannot change while recording; stop first");
  Options changed = options_;
  if (const auto problem = ApplyOption(*spec, value, changed)) {
    return Error{Error::Code::kInvalidArgument, std::string(name) + ": " + *problem};
  }
  if (pool_ != nullptr && changed.buffer_bytes != options_.buffer_bytes) {
    return WrongState("buffer-size cannot change after the first start");
  }
  const std::lock_guard options_lock(options_mutex_);
  options_ = std::move(changed);
  needs_new_trace_ = true;
  return std::nullopt;
}

MaybeError Session::Start() {
  {
    const std::lock_guard lock(mutex_);
    MaybeError error = OpenWindow();
    decided_ = true;
    if (error) return error;
  }
  if (!cuda_off_limits_ && DriverIsUp()) AttachCuda(/*driver_is_up=*/true);
  return std::nullopt;
}

void Session::AutoStart() {
  const std::lock_guard lock(mutex_);
  if (decided_) return;
  if (const MaybeError error = OpenWindow()) Log(error->message + "; nothing is recorded");
  decided_ = true;
}

MaybeError Session::OpenWindow() {
  if (recording_) return std::nullopt;
  if (exited_) return WrongState("the process is exiting");
  if (MaybeError error = CreateMachinery()) return error;
  std::shared_ptr<ChunkWriter> writer;
  if (needs_new_trace_) {
    if (MaybeError error = CreateTrace(writer)) return error;
    needs_new_trace_ = false;
  }
  logbook_.OpenWindow();
  nvtx()->SetRecording(options_.trace_nvtx);
  writer_.Resume(std::move(writer));
  recording_ = true;
  return std::nullopt;
}

MaybeError Session::CreateMachinery() {
  if (nvtx() != nullptr) return std::nullopt;
  const MemoryBudget budget(options_.buffer_bytes);
  auto pool = BufferPool::Create(budget.pool_bytes, [this] { writer_.Wake(); });
  if (pool == nullptr) return Error{Error::Code::kSystem, "cannot map memory for buffers"};
  auto nvtx =
      std::make_unique<NvtxSource>(*pool, logbook_, hooks_.names(), budget.open_range_bytes);
  auto cuda = std::make_unique<CudaTracer>(*pool, logbook_, [this] { writer_.Drain(); });
  if (MaybeError error = writer_.Start({&cuda->source(), nvtx.get()})) return error;
  pool_ = std::move(pool);
  cuda_ = cuda.release();
  nvtx_ = nvtx.release();
  return std::nullopt;
}

MaybeError Session::CreateTrace(std::shared_ptr<ChunkWriter>& writer) {
  Identity identity = Identity::OfThisProcess();
  identity.run_id = options_.run_id;
  auto file = std::make_shared<TraceFile>();
  const std::string path = ExpandOutputPath(options_.output, identity, base_folder_);
  if (MaybeError error = file->Create(path, options_.force_overwrite)) return error;
  if (file->path() != path) Log(path + " exists; writing " + file->path() + " instead");
  writer = std::make_shared<ChunkWriter>(
      logbook_, [file](std::string_view frame) { return file->Append(frame); });
  logbook_.Begin(std::move(identity));
  const std::lock_guard lock(options_mutex_);
  file_ = std::move(file);
  return std::nullopt;
}

void Session::AttachCuda(bool driver_is_up) {
  if (!recording_) return;
  const std::unique_lock lock(cuda_mutex_, kCudaLockWait);
  const Options current = options();
  if (!lock || !recording_ || !current.trace_cuda || cuda_attached_ || cuda_off_limits_) return;
  cuda_attached_ = true;
  const bool first = !cupti_loaded_.exchange(true);
  const MaybeError error = cuda_.load()->Start(current, driver_is_up);
  if (first) hooks_.on_cupti_loaded();
  logbook_.SetMode(error ? wire::Mode::kApi : wire::Mode::kFull, error ? error->message : "");
  if (error) logbook_.Fail(error->message + "; CUDA activity is not recorded");
}

MaybeError Session::Flush() {
  if (!recording_) return WrongState("not recording");
  cuda_.load()->Flush();
  return writer_.Flush();
}

void Session::StopCuda() {
  if (std::exchange(cuda_attached_, false)) cuda_.load()->Stop();
}

MaybeError Session::Stop() {
  const std::unique_lock cuda_lock(cuda_mutex_, kCudaLockWait);
  if (cuda_lock) StopCuda();
  const std::lock_guard lock(mutex_);
  decided_ = true;
  if (!recording_.exchange(false)) return std::nullopt;
  if (!cuda_lock) logbook_.Fail("CUPTI is not responding; the last records are missing");
  nvtx()->SetRecording(false);
  logbook_.CloseWindow();
  return writer_.Finish();
}

void Session::ReleaseCuda() {
  if (cuda_off_limits_.exchange(true) || cuda_ == nullptr) return;
  if (const std::unique_lock lock(cuda_mutex_, kCudaLockWait); lock) StopCuda();
  writer_.Drain();
  cuda_.load()->Retire();
}

void Session::Exit() {
  ReleaseCuda();
  std::unique_lock lock(mutex_);
  exited_ = true;
  const std::shared_ptr<TraceFile> file = file_;
  const bool stats = options_.stats;
  lock.unlock();
  if (const MaybeError error = Stop()) {
    // A failed write has been logged already.
    if (error->code != Error::Code::kOutput) Log(error->message + "; the trace is incomplete");
  } else if (stats && file != nullptr) {
    PrintStats(file->path());
  }
}

void Session::Abandon() {
  // Otherwise the child would keep the parent's trace locked, or a FIFO open.
  if (file_ != nullptr) file_->Close();
}

}  // namespace prof
