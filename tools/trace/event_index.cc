#include "tools/trace/event_index.h"

#include "tools/trace/long_lists.h"

namespace prof {

void EventIndex::Add(const TraceEvent& event) {
  auto parent = static_cast<int64_t>(nodes_.size()) - 1;
  while (parent >= 0 && nodes_[parent].event->end_ns <= event.start_ns)
    parent = nodes_[parent].reach_ns <= event.start_ns ? -1 : nodes_[parent].parent;
  MakeRoom(nodes_, 1);
  nodes_.push_back(
      {&event, parent, std::max(event.end_ns, parent < 0 ? INT64_MIN : nodes_[parent].reach_ns)});
}

std::vector<const TraceEvent*> EventIndex::Overlapping(Interval interval) const {
  std::vector<const TraceEvent*> events;
  ForEachOpen(interval.start_ns, [&](const TraceEvent& event) {
    events.push_back(&event);
    return true;
  });
  std::ranges::reverse(events);
  for (size_t i = FirstAfter(interval.start_ns);
       i < nodes_.size() && nodes_[i].event->start_ns < interval.end_ns; ++i) {
    events.push_back(nodes_[i].event);
  }
  return events;
}

const TraceEvent* EventIndex::Innermost(int64_t time_ns) const {
  const TraceEvent* found = nullptr;
  ForEachOpen(time_ns, [&](const TraceEvent& event) { return (found = &event) == nullptr; });
  return found;
}

const TraceEvent* EventIndex::Outermost(int64_t time_ns) const {
  const TraceEvent* found = nullptr;
  ForEachOpen(time_ns, [&](const TraceEvent& event) { return (found = &event) != nullptr; });
  return found;
}

}  // namespace prof
