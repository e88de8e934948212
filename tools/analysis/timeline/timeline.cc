#include "tools/analysis/timeline/timeline.h"

#include <array>
#include <map>

#include "tools/analysis/timeline/idle_causes.h"

namespace prof {
namespace {

constexpr std::array<std::pair<const char*, const char*>, kCauses> kCauseNames = {{
    {"sync", "Host blocked in a sync"},
    {"copy", "Host blocked in a copy"},
    {"allocation", "Host blocked in an allocation"},
    {"host", "Host busy outside CUDA"},
    {"launch", "Launch overhead"},
    {"other_call", "Other CUDA calls"},
    {"module_load", "Module loading"},
    {"queued", "Work queued but waiting"},
    {"profiler", "Profiler"},
    {"unrecorded", "Not recorded"},
    {"unknown", "Unknown"},
}};

void FindGaps(Lane& lane) {
  const TraceEvent* last = lane.work.front();
  lane.gaps.reserve(lane.work.size());
  lane.busy.reserve(lane.work.size());
  for (const TraceEvent* event : lane.work) {
    if (event->start_ns > last->end_ns)
      lane.gaps.push_back({{last->end_ns, event->start_ns}, last, event});
    if (event->end_ns >= last->end_ns) last = event;
    Extend(lane.busy, event->interval());
  }
  lane.span = {lane.work.front()->start_ns, last->end_ns};
}

}  // namespace

std::string CauseKey(Cause cause) { return kCauseNames[static_cast<size_t>(cause)].first; }

std::string Label(Cause cause) { return kCauseNames[static_cast<size_t>(cause)].second; }

std::string Label(const Slice& slice) {
  const bool in_range = slice.cause == Cause::kHost && slice.detail != nullptr;
  return in_range ? "Host busy in " + slice.detail->shape->group : Label(slice.cause);
}

Timeline::Timeline(const Trace& events) : trace(events), stacks(events) {
  owners.reserve(trace.processes.size());
  for (size_t process = 0; process < trace.processes.size(); ++process) {
    owners.emplace_back(trace, process);
    os_calls.emplace_back(trace.processes[process].os_calls);
    std::map<std::optional<uint32_t>, std::vector<const TraceEvent*>> by_device;
    for (const TraceEvent& event : trace.processes[process].gpu) {
      const v1::Shape& fields = event.shape->fields;
      by_device[fields.has_device() ? std::optional(fields.device()) : std::nullopt].push_back(
          &event);
    }
    const size_t first = lanes.size();
    for (auto& [device, work] : by_device)
      FindGaps(lanes.emplace_back(Lane{process, device, std::move(work)}));
    ExplainGaps(trace, owners.back(), std::span(lanes).subspan(first));
  }
}

const v1::Device& Timeline::DeviceOf(const Lane& lane) const {
  const auto& devices = ProcessOf(lane).devices;
  const auto found = lane.device ? devices.find(*lane.device) : devices.end();
  return found == devices.end() ? v1::Device::default_instance() : found->second;
}

}  // namespace prof
