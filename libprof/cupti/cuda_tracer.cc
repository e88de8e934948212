#include "libprof/cupti/cuda_tracer.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "libprof/base/clock.h"
#include "libprof/base/guard.h"
#include "libprof/cupti/driver.h"

namespace prof {
namespace {

constexpr int64_t kFlushPeriodNs = 250 * kMillisecondNs;
constexpr int64_t kUnfinishedWorkWaitNs = 250 * kMillisecondNs;
constexpr int64_t kCuptiWaitNs = 5 * kSecondNs;

// Older releases lack some of these.
constexpr auto kCallbacks = std::to_array<std::pair<CUpti_CallbackDomain, CUpti_CallbackId>>({
    {CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR},
    {CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED},
    // The calls that can destroy a context, and its records with it.
    {CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_RUNTIME_TRACE_CBID_cudaDeviceReset_v3020},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRelease_v2},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset},
    {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxReset_v2},
});

// A forked child inherits the subscription, and would hang in a flush.
std::atomic<pid_t> subscribed_pid = 0;

}  // namespace

CudaTracer::CudaTracer(BufferPool& pool, Logbook& logbook, std::function<void()> drain)
    : logbook_(logbook),
      drain_(std::move(drain)),
      buffers_(api_, pool, logbook),
      kinds_(api_, logbook) {}

MaybeError CudaTracer::Start(const Options& options, bool driver_is_up) {
  if (cupti_gone_) return Error{Error::Code::kSystem, "CUPTI shut down after a fatal error"};
  if (!connected_) {
    if (MaybeError error = Connect(options)) return error;
    connected_ = true;
  }
  if (MaybeError error = kinds_.Enable(options, driver_is_up)) return error;
  running_ = true;
  return std::nullopt;
}

MaybeError CudaTracer::Connect(const Options& options) {
  const uint32_t driver_version = DriverVersion();
  MaybeError error = api_.Load(options.cupti, driver_version);
  logbook_.SetVersions(api_.version, driver_version);
  // If another tool holds CUPTI, any further call would disturb it.
  if (error || (error = Subscribe())) return error;

  const CUptiResult result = api_.cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  if (result != CUPTI_SUCCESS) {
    logbook_.Note(api_.Describe("cuptiSetThreadIdType", result) +
                  "; the thread ids of calls do not match those of ranges");
  }
  error = buffers_.Register();
  if (!error) {
    error = flusher_.Start("libprof-flush", kFlushPeriodNs, [this](bool due) {
      if (due && running_) FlushNow(0);
    });
  }
  if (error) {
    api_.cuptiUnsubscribe(subscriber_);
    return error;
  }
  for (const auto& [domain, id] : kCallbacks) api_.cuptiEnableCallback(1, subscriber_, domain, id);
  return std::nullopt;
}

MaybeError CudaTracer::Subscribe() {
  subscribed_pid = getpid();
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN + 1> holder{};
  CUpti_SubscriberParams params{};
  // The size as of CUDA 13.0: an older library rejects a larger one.
  params.structSize = offsetof(CUpti_SubscriberParams, oldSubscriberSize) + sizeof(size_t);
  params.subscriberName = "libprof";
  params.oldSubscriberName = holder.data();
  params.oldSubscriberSize = holder.size() - 1;
  const CUptiResult result = api_.cuptiSubscribe_v2 != nullptr
                                 ? api_.cuptiSubscribe_v2(&subscriber_, OnCallback, this, &params)
                                 : api_.cuptiSubscribe(&subscriber_, OnCallback, this);
  if (result == CUPTI_SUCCESS) return std::nullopt;
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    return Error{Error::Code::kSystem, std::string("CUPTI is held by ") +
                                           (holder[0] == '\0' ? "another tool" : holder.data())};
  }
  return Error{Error::Code::kSystem, api_.Describe("subscribing to " + api_.path, result)};
}

void CudaTracer::OnCallback(void* self, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                            const void* data) noexcept {
  if (getpid() != subscribed_pid) return;
  CudaTracer& tracer = *static_cast<CudaTracer*>(self);
  Guarded([&] {
    if (domain == CUPTI_CB_DOMAIN_STATE) {
      tracer.cupti_gone_ = true;
      tracer.buffers_.MarkCuptiGone();
      const auto& notice = static_cast<const CUpti_StateData*>(data)->notification;
      tracer.logbook_.Fail("CUPTI shut down after fatal error " + std::to_string(notice.result) +
                           " (" + (notice.message == nullptr ? "" : notice.message) +
                           "); no further CUDA activity is recorded");
    } else if (domain == CUPTI_CB_DOMAIN_RESOURCE) {
      tracer.kinds_.EnableMigrations();
    } else if (static_cast<const CUpti_CallbackData*>(data)->callbackSite == CUPTI_API_ENTER &&
               tracer.running_) {
      // On this thread, which may hold locks that a flush on another would wait for.
      tracer.FlushNow(0);
      tracer.drain_();
    }
  });
}

void CudaTracer::FlushNow(uint32_t flags) {
  if (cupti_gone_) return;
  const CUptiResult result = api_.cuptiActivityFlushAll(flags);
  // What a default flush leaves behind, a later one collects.
  if (result != CUPTI_SUCCESS && flags != 0) {
    logbook_.Fail(api_.Describe("cuptiActivityFlushAll", result) +
                  "; the last records are missing");
  }
  if (!cupti_gone_) buffers_.CountDropped();
}

void CudaTracer::Flush() {
  if (running_) flusher_.Call([this] { FlushNow(0); }, kCuptiWaitNs);
}

void CudaTracer::Stop() {
  if (!running_.exchange(false)) return;
  const auto stop = [this] {
    if (cupti_gone_) return;
    FlushNow(0);
    kinds_.DisableAll();
    const int64_t deadline_ns = MonotonicNs() + kUnfinishedWorkWaitNs;
    for (FlushNow(0); buffers_.AnyLent() && MonotonicNs() < deadline_ns; FlushNow(0)) {
      SleepNs(5 * kMillisecondNs);
    }
    FlushNow(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  };
  if (flusher_.Call(stop, kCuptiWaitNs)) return;
  logbook_.Fail("CUPTI did not return its buffers in time; the last records are missing");
}

}  // namespace prof
