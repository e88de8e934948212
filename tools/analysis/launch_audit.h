#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "tools/trace/batch.h"
#include "tools/trace/id_set.h"
#include "tools/trace/recording.h"

namespace prof {

// Finds launches whose GPU records were silently lost. A launch that has no record is not enough:
// it may have been captured into a graph, or cut off by the end of the recording. There must be
// evidence that it ran, which docs/commands.md lists.
class LaunchAudit {
 public:
  void Add(const Batch& batch);

  // Sets each process's launches_without_records.
  void Finish(Recording& recording);

 private:
  struct Launch {
    uint64_t correlation_id;
    int64_t start_ns;
    uint32_t thread;
  };
  // When a thread last began each kind of wait.
  struct Waits {
    int64_t device_ns = INT64_MIN;
    int64_t any_ns = INT64_MIN;
  };
  struct Evidence {
    // Those that had no record when last looked at.
    std::vector<Launch> launches;
    size_t launches_after_look = 0;
    IdSet recorded;
    // A time, and +1 or -1 for a capture's beginning or end.
    std::vector<std::pair<int64_t, int>> captures;
    std::map<uint32_t, Waits> waits;
    std::set<uint32_t> devices;
    int64_t first_kernel_ns = INT64_MAX;
    int64_t last_kernel_ns = INT64_MIN;
  };

  static void AddCalls(const Batch& batch, Evidence& evidence);
  static uint64_t CountLost(Evidence& evidence, const Process& process);

  std::map<size_t, Evidence> by_process_;
};

}  // namespace prof
