#pragma once

#include <compare>
#include <cstdint>
#include <vector>

#include "tools/trace/recording.h"

namespace prof {

struct Interval {
  int64_t duration_ns() const { return end_ns - start_ns; }
  auto operator<=>(const Interval&) const = default;

  int64_t start_ns = 0;
  int64_t end_ns = 0;
};

// In order, and neither empty nor touching. All but Union() expect that of their arguments.
using Intervals = std::vector<Interval>;

Intervals Union(std::vector<Interval> intervals);
Intervals Intersect(const Intervals& a, const Intervals& b);
Intervals Subtract(const Intervals& a, const Intervals& b);
int64_t TotalNs(const Intervals& intervals);

// The parts of `span` in a pause, or between the end of one window and the next.
Intervals Unrecorded(const Process& process, Interval span);

}  // namespace prof
