#include "tools/analysis/launch_audit.h"

#include <algorithm>

#include "tools/trace/call_roles.h"

namespace prof {
namespace {

// Turns beginnings and ends into the stretches during which any stream was being captured. An end
// with no beginning means that the capture was under way when its window opened.
std::vector<std::pair<int64_t, int64_t>> CaptureStretches(
    std::vector<std::pair<int64_t, int>> steps) {
  std::ranges::sort(steps);
  std::vector<std::pair<int64_t, int64_t>> stretches;
  int depth = 0;
  for (const auto& [time_ns, step] : steps) {
    if (depth == 0) {
      const int64_t earliest_ns = stretches.empty() ? INT64_MIN : stretches.back().second;
      stretches.emplace_back(step > 0 ? time_ns : earliest_ns, INT64_MAX);
    }
    depth = std::max(0, depth + step);
    if (depth == 0) stretches.back().second = time_ns;
  }
  return stretches;
}

}  // namespace

void LaunchAudit::Add(const Batch& batch) {
  // A request is all that API-only mode records, and stands for its kernel.
  const bool requests = batch.kind == v1::EVENT_KIND_KERNEL_REQUEST;
  if (!batch.timed() && !requests) return;
  Evidence& evidence = by_process_[batch.process];
  if (batch.kind == v1::EVENT_KIND_API) AddCalls(batch, evidence);
  if (!IsGpuWork(batch.kind) && !requests) return;
  for (const uint64_t id : batch.correlation_id) evidence.recorded.Insert(id);
  if (evidence.launches.size() > 2 * evidence.launches_after_look) {
    std::erase_if(evidence.launches, [&](const Launch& launch) {
      return evidence.recorded.Contains(launch.correlation_id);
    });
    evidence.launches_after_look = evidence.launches.size();
  }
  if (requests) return;
  for (const v1::Shape& shape : batch.shapes) evidence.devices.insert(shape.device());
  if (batch.kind != v1::EVENT_KIND_KERNEL && batch.kind != v1::EVENT_KIND_GRAPH) return;
  const auto [first_ns, last_ns] = std::ranges::minmax(batch.start_ns);
  evidence.first_kernel_ns = std::min(evidence.first_kernel_ns, first_ns);
  evidence.last_kernel_ns = std::max(evidence.last_kernel_ns, last_ns);
}

void LaunchAudit::AddCalls(const Batch& batch, Evidence& evidence) {
  const std::vector<CallRole> roles = RolesOf(batch);
  for (size_t i = 0; i < batch.size(); ++i) {
    const CallRole role = roles[batch.shape[i]];
    if (role == CallRole::kOther) continue;
    const int64_t start_ns = batch.start_ns[i];
    const uint32_t thread = batch.shapes[batch.shape[i]].thread();
    if (role == CallRole::kKernelLaunch || role == CallRole::kGraphLaunch) {
      const uint64_t id = batch.correlation_id.empty() ? 0 : batch.correlation_id[i];
      if (id != 0 && !evidence.recorded.Contains(id))
        evidence.launches.push_back({id, start_ns, thread});
    } else if (role == CallRole::kBeginCapture || role == CallRole::kEndCapture) {
      evidence.captures.emplace_back(start_ns, role == CallRole::kBeginCapture ? 1 : -1);
    } else if (role == CallRole::kDeviceWait || role == CallRole::kStreamWait ||
               role == CallRole::kBlockingCopy) {
      Waits& waits = evidence.waits[thread];
      waits.any_ns = std::max(waits.any_ns, start_ns);
      if (role == CallRole::kDeviceWait) waits.device_ns = std::max(waits.device_ns, start_ns);
    }
  }
}

uint64_t LaunchAudit::CountLost(Evidence& evidence, const Process& process) {
  const auto captures = CaptureStretches(evidence.captures);
  const bool no_kernels = evidence.first_kernel_ns == INT64_MAX;
  // libprof would have counted launches that were cut off.
  const bool none_cut_off =
      process.counts_drops && process.ended && !process.continued && process.earlier_events == 0;

  return std::ranges::count_if(evidence.launches, [&](const Launch& launch) {
    if (evidence.recorded.Contains(launch.correlation_id)) return false;
    const auto capture = std::ranges::lower_bound(captures, launch.start_ns, {},
                                                  &std::pair<int64_t, int64_t>::second);
    if (capture != captures.end() && capture->first <= launch.start_ns) return false;
    // Its kernel's record may be in the part that has rolled away.
    if (process.earlier_events != 0 && !no_kernels && launch.start_ns < evidence.first_kernel_ns)
      return false;
    const Waits& waits = evidence.waits[launch.thread];
    return (waits.device_ns > launch.start_ns && evidence.devices.size() <= 1) ||
           (waits.any_ns > launch.start_ns && evidence.last_kernel_ns < launch.start_ns) ||
           (no_kernels && none_cut_off);
  });
}

void LaunchAudit::Finish(Recording& recording) {
  for (auto& [index, evidence] : by_process_) {
    Process& process = recording.processes[index];
    // Then the trace already says why records are missing.
    const bool explained = process.setup.mode() == v1::MODE_API || process.missing_chunks != 0 ||
                           DroppedRecords(process) > 0 || UntimedRecords(process) > 0 ||
                           !process.first_error.empty() || process.audited;
    // The PyTorch profiler records counters in place of kernels.
    if (!process.counts_drops && process.event_counts.contains(v1::EVENT_KIND_PROFILED_LAUNCH))
      continue;
    if (!explained) process.launches_without_records = CountLost(evidence, process);
  }
}

}  // namespace prof
