#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "proto/name_pattern.h"
#include "tools/trace/trace.h"

namespace prof {

// --from, --to, --nvtx, --device and --kernel.
struct Scope {
  bool IsWhole() const { return !from_ns && !to_ns && !range && devices.empty() && !kernel; }

  // On job time.
  std::optional<int64_t> from_ns;
  std::optional<int64_t> to_ns;
  // A range's name, or its group's.
  std::optional<std::string> range;
  std::set<uint32_t> devices;
  std::optional<NamePattern> kernel;
};

// Keeps the events in a scope, on a second reading of the same inputs.
class Narrowing {
 public:
  // `whole` comes from the first reading. It needs events only if the scope has a range.
  Narrowing(Scope scope, std::vector<int64_t> origins, const Trace& whole);

  void Add(const Batch& batch, const BatchConsumer& consume);

  // Passes on what was held back, and tells `recording` what is left, so that the time of GPU work
  // that was left out is not taken for idle time.
  void Finish(Recording& recording, const BatchConsumer& consume);

 private:
  struct Kept {
    // The scope's ranges, on the process's own clock.
    Intervals windows;
    // Of calls inside them, or on their behalf.
    absl::flat_hash_set<uint64_t> calls;
    // From each range's first GPU work to its last.
    Intervals on_gpu;
    absl::flat_hash_set<uint64_t> profiled;
    std::map<uint32_t, std::vector<Interval>> left_out;
    std::map<v1::EventKind, uint64_t> counts;
  };
  struct Held {
    std::vector<std::string> strings;
    Batch batch;
  };

  void FindRanges(const Trace& whole, size_t process);
  bool KeepsShape(const Batch& batch, const v1::Shape& shape) const;
  bool KeepsEvent(const Batch& batch, size_t row) const;
  void PassOn(const Batch& batch, const std::vector<size_t>& rows, const BatchConsumer& consume);

  const Scope scope_;
  const std::vector<int64_t> origins_;
  std::vector<Kept> kept_;
  bool any_range_ = false;
  // Counters wait until it is known which launches are kept.
  std::vector<Held> counters_;
};

}  // namespace prof
