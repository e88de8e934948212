#include "tools/trace/intervals.h"

#include <algorithm>

namespace prof {

Intervals Union(std::vector<Interval> intervals) {
  std::ranges::sort(intervals);
  Intervals merged;
  for (const Interval& interval : intervals) {
    if (interval.end_ns <= interval.start_ns) continue;
    if (merged.empty() || interval.start_ns > merged.back().end_ns) merged.push_back(interval);
    merged.back().end_ns = std::max(merged.back().end_ns, interval.end_ns);
  }
  return merged;
}

Intervals Intersect(const Intervals& a, const Intervals& b) {
  Intervals both;
  for (size_t i = 0, j = 0; i < a.size() && j < b.size(); a[i].end_ns < b[j].end_ns ? ++i : ++j) {
    const Interval shared{std::max(a[i].start_ns, b[j].start_ns),
                          std::min(a[i].end_ns, b[j].end_ns)};
    if (shared.start_ns < shared.end_ns) both.push_back(shared);
  }
  return both;
}

Intervals Subtract(const Intervals& a, const Intervals& b) {
  Intervals outside_b;
  int64_t from_ns = INT64_MIN;
  for (const Interval& interval : b) {
    outside_b.push_back({from_ns, interval.start_ns});
    from_ns = interval.end_ns;
  }
  outside_b.push_back({from_ns, INT64_MAX});
  return Intersect(a, outside_b);
}

int64_t TotalNs(const Intervals& intervals) {
  int64_t total_ns = 0;
  for (const Interval& interval : intervals) total_ns += interval.duration_ns();
  return total_ns;
}

std::span<const Interval> Touching(const Intervals& intervals, Interval window) {
  const auto first = std::ranges::upper_bound(intervals, window.start_ns, {}, &Interval::end_ns);
  return {first,
          std::ranges::lower_bound(first, intervals.end(), window.end_ns, {}, &Interval::start_ns)};
}

}  // namespace prof
