#include "tools/trace/range_owners.h"

namespace prof {

RangeOwners::RangeOwners(const Trace& trace, size_t process)
    : ranges_(trace.processes[process].ranges),
      main_thread_(trace.recording.processes[process].identity.pid()) {
  for (const TraceEvent& call : trace.processes[process].calls) {
    if (IsLaunch(call.shape->role)) launches_[call.thread()].push_back(call.start_ns);
  }
}

std::optional<uint32_t> RangeOwners::Employer(uint32_t thread, int64_t time_ns) const {
  if (thread == main_thread_) return std::nullopt;
  std::optional<uint32_t> employer;
  for (const auto& [other, index] : ranges_.all()) {
    // A loader's or a logger's range has nothing to do with another thread's launches.
    if (other == thread || (other != main_thread_ && !launches_.contains(other))) continue;
    if (index.Innermost(time_ns) == nullptr) continue;
    if (employer) return std::nullopt;
    employer = other;
  }
  const TraceEvent* own = ranges_.Of(thread).Outermost(time_ns);
  if (!employer || own == nullptr) return employer;
  const TraceEvent& theirs = *ranges_.Of(*employer).Outermost(time_ns);
  if (theirs.start_ns > own->start_ns || theirs.end_ns < own->end_ns) return std::nullopt;
  const auto launches = launches_.find(*employer);
  if (launches == launches_.end()) return employer;
  const auto next = std::ranges::upper_bound(launches->second, own->start_ns);
  return next == launches->second.end() || *next >= own->end_ns ? employer : std::nullopt;
}

std::vector<const TraceEvent*> RangeOwners::At(uint32_t thread, int64_t time_ns) const {
  std::vector<const TraceEvent*> owners;
  const auto add = [&](const TraceEvent& range) {
    owners.push_back(&range);
    return true;
  };
  ranges_.Of(thread).ForEachOpen(time_ns, add);
  if (const auto employer = Employer(thread, time_ns))
    ranges_.Of(*employer).ForEachOpen(time_ns, add);
  return owners;
}

std::vector<const TraceEvent*> RangeOwners::Of(const TraceEvent& event) const {
  // An allocation from PyTorch's own allocator has a thread and no call.
  const TraceEvent* call =
      event.link == nullptr && event.shape->fields.has_thread() ? &event : event.link;
  return call == nullptr ? std::vector<const TraceEvent*>() : At(call->thread(), call->start_ns);
}

}  // namespace prof
