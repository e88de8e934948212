#pragma once

#include <cstdint>
#include <vector>

namespace prof {

// Converts CUPTI's times to the trace's clock. The two tick together, so they differ by a constant
// until someone steps the wall clock; each step starts a new segment. For one thread.
class ClockMap {
 public:
  // CUPTI's clock read `cupti_ns` at some moment between the two readings of ours.
  void Observe(int64_t before_ns, uint64_t cupti_ns, int64_t after_ns);

  // For a time from before the latest observation.
  int64_t ToTrace(uint64_t cupti_ns) const {
    return segments_.size() == 1 ? static_cast<int64_t>(cupti_ns - segments_[0].offset_ns)
                                 : ByNearestSegment(cupti_ns);
  }

  // Whether converted times are in order, and anywhere near the observations. CUPTI's have been
  // known to go bad, and one such event would ruin a trace's span.
  bool IsPlausible(int64_t start_ns, int64_t end_ns) const;

 private:
  struct Segment {
    uint64_t offset_ns;
    int64_t uncertainty_ns;
    // The widest stretch of our clock over which the offset can have held.
    int64_t from_ns;
    int64_t until_ns;
  };

  int64_t ByNearestSegment(uint64_t cupti_ns) const;

  int64_t first_observed_ns_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace prof
