#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "tools/trace/trace.h"

namespace prof {

// The events of one thread, for finding those under way at a time. They may nest or overlap.
class EventIndex {
 public:
  // In order of start.
  void Add(const TraceEvent& event);

  // Visits those with start <= time < end, the innermost first, for as long as `visit` is true.
  template <typename Visit>
  void ForEachOpen(int64_t time_ns, Visit visit) const {
    for (int64_t i = FirstAfter(time_ns) - 1; i >= 0 && nodes_[i].reach_ns > time_ns;
         i = nodes_[i].parent) {
      if (nodes_[i].event->end_ns > time_ns && !visit(*nodes_[i].event)) return;
    }
  }

  // Those open at its start, outermost first, and then those that start inside it.
  std::vector<const TraceEvent*> Overlapping(Interval interval) const;

  // Both return null if none is open.
  const TraceEvent* Innermost(int64_t time_ns) const;
  const TraceEvent* Outermost(int64_t time_ns) const;

 private:
  struct Node {
    const TraceEvent* event;
    // The latest that was open when this one started, or -1.
    int64_t parent;
    // The latest end among it and its ancestors.
    int64_t reach_ns;
  };

  int64_t FirstAfter(int64_t time_ns) const {
    return std::ranges::upper_bound(nodes_, time_ns, {},
                                    [](const Node& node) { return node.event->start_ns; }) -
           nodes_.begin();
  }

  std::vector<Node> nodes_;
};

class ThreadIndices {
 public:
  ThreadIndices() = default;
  explicit ThreadIndices(const std::vector<TraceEvent>& events) {
    for (const TraceEvent& event : events) threads_[event.thread()].Add(event);
  }

  // Empty for an unknown thread.
  const EventIndex& Of(uint32_t thread) const {
    const auto found = threads_.find(thread);
    return found == threads_.end() ? none_ : found->second;
  }

  const std::map<uint32_t, EventIndex>& all() const { return threads_; }

 private:
  std::map<uint32_t, EventIndex> threads_;
  EventIndex none_;
};

}  // namespace prof
