#include "tools/analysis/timeline/timeline.h"

#include <array>
#include <map>

#include "tools/analysis/timeline/idle_causes.h"
#include "tools/parallel/threads.h"
#include "tools/trace/long_lists.h"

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

std::vector<Lane> LanesOf(const Trace& trace, size_t process) {
  std::map<std::optional<uint32_t>, std::vector<const TraceEvent*>> by_device;
  for (const TraceEvent& event : trace.processes[process].gpu) {
    const v1::Shape& fields = event.shape->fields;
    auto& work = by_device[fields.has_device() ? std::optional(fields.device()) : std::nullopt];
    MakeRoom(work, 1);
    work.push_back(&event);
  }
  std::vector<Lane> lanes;
  for (auto& [device, work] : by_device)
    FindGaps(lanes.emplace_back(Lane{process, device, std::move(work)}));
  return lanes;
}

}  // namespace

std::string CauseKey(Cause cause) { return kCauseNames[static_cast<size_t>(cause)].first; }

std::string Label(Cause cause) { return kCauseNames[static_cast<size_t>(cause)].second; }

std::string Label(const Slice& slice) {
  const bool in_range = slice.cause == Cause::kHost && slice.detail != nullptr;
  return in_range ? "Host busy in " + slice.detail->shape->group : Label(slice.cause);
}

int64_t Lane::IdleNs() const {
  int64_t idle_ns = 0;
  for (const Gap& gap : gaps) {
    for (const Slice& slice : gap.slices) idle_ns += IsIdle(slice) ? slice.when.duration_ns() : 0;
  }
  return idle_ns;
}

Timeline::Timeline(const Trace& events) : trace(events), stacks(events) {
  std::vector<std::optional<RangeOwners>> owners_by_process(trace.processes.size());
  std::vector<std::vector<Lane>> lanes_by_process(trace.processes.size());
  ForEachInParallel(trace.processes.size(), [&](size_t process) {
    std::optional<RangeOwners>& its_owners = owners_by_process[process];
    std::vector<Lane>& its_lanes = lanes_by_process[process];
    InParallel([&] { its_owners.emplace(trace, process); },
               [&] { its_lanes = LanesOf(trace, process); });
    ExplainGaps(trace, *its_owners, its_lanes);
  });
  for (size_t process = 0; process < trace.processes.size(); ++process) {
    owners.push_back(*std::move(owners_by_process[process]));
    os_calls.emplace_back(trace.processes[process].os_calls);
    std::ranges::move(lanes_by_process[process], std::back_inserter(lanes));
  }
}

const v1::Device& Timeline::DeviceOf(const Lane& lane) const {
  const auto& devices = ProcessOf(lane).devices;
  const auto found = lane.device ? devices.find(*lane.device) : devices.end();
  return found == devices.end() ? v1::Device::default_instance() : found->second;
}

}  // namespace prof
