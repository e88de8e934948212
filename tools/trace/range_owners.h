#pragma once

#include <map>
#include <optional>
#include <vector>

#include "tools/trace/event_index.h"

namespace prof {

// Which ranges of a process a call was made inside. `trace` must outlive it.
//
// A thread also works for another's ranges, as PyTorch's backward thread does, if that is the only
// other launching thread with a range open, and launches nothing itself meanwhile.
class RangeOwners {
 public:
  RangeOwners(const Trace& trace, size_t process);

  // The innermost first, and the thread's own before the other's.
  std::vector<const TraceEvent*> At(uint32_t thread, int64_t time_ns) const;

  // Of GPU work or an allocation. None if its call is unknown.
  std::vector<const TraceEvent*> Of(const TraceEvent& event) const;

  std::optional<uint32_t> Employer(uint32_t thread, int64_t time_ns) const;
  const EventIndex& RangesOf(uint32_t thread) const { return ranges_.Of(thread); }

 private:
  ThreadIndices ranges_;
  uint32_t main_thread_;
  // When each thread launched GPU work, in order.
  std::map<uint32_t, std::vector<int64_t>> launches_;
};

}  // namespace prof
