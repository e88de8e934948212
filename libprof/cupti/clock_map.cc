#include "libprof/cupti/clock_map.h"

#include <algorithm>
#include <cstdlib>

namespace prof {
namespace {

constexpr size_t kMaxSegments = 16;
constexpr int64_t kPlausibleMarginNs = int64_t{86'400} * 1'000'000'000;
// Smaller disagreements are noise.
constexpr int64_t kSlackNs = 5'000;

}  // namespace

void ClockMap::Observe(int64_t before_ns, uint64_t cupti_ns, int64_t after_ns) {
  const int64_t uncertainty_ns = (after_ns - before_ns) / 2;
  const uint64_t offset_ns = cupti_ns - (before_ns + uncertainty_ns);
  int64_t from_ns = 0;
  if (segments_.empty()) {
    first_observed_ns_ = before_ns;
  } else {
    Segment& current = segments_.back();
    const int64_t last_seen_ns = current.until_ns;
    current.until_ns = after_ns;
    const int64_t change_ns = std::abs(static_cast<int64_t>(offset_ns - current.offset_ns));
    if (change_ns <= uncertainty_ns + current.uncertainty_ns + kSlackNs) return;
    from_ns = last_seen_ns;
  }
  if (segments_.size() == kMaxSegments) segments_.erase(segments_.begin());
  segments_.push_back({offset_ns, uncertainty_ns, from_ns, after_ns});
}

bool ClockMap::IsPlausible(int64_t start_ns, int64_t end_ns) const {
  return !segments_.empty() && first_observed_ns_ - kPlausibleMarginNs < start_ns &&
         start_ns <= end_ns && end_ns < segments_.back().until_ns + kPlausibleMarginNs;
}

int64_t ClockMap::ByNearestSegment(uint64_t cupti_ns) const {
  auto best_ns = static_cast<int64_t>(cupti_ns);
  uint64_t least_miss_ns = UINT64_MAX;
  for (auto segment = segments_.rbegin(); segment != segments_.rend(); ++segment) {
    const auto time_ns = static_cast<int64_t>(cupti_ns - segment->offset_ns);
    const int64_t nearest_ns = std::clamp(time_ns, segment->from_ns, segment->until_ns);
    const uint64_t miss_ns = static_cast<uint64_t>(std::max(time_ns, nearest_ns)) -
                             static_cast<uint64_t>(std::min(time_ns, nearest_ns));
    if (miss_ns == 0) return time_ns;
    if (miss_ns >= least_miss_ns) continue;
    least_miss_ns = miss_ns;
    best_ns = time_ns;
  }
  return best_ns;
}

}  // namespace prof
