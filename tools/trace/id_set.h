#pragma once

#include <bitset>
#include <cstdint>

#include "absl/container/node_hash_map.h"

namespace prof {

// A set of correlation ids. They mostly come in order and close together, so this hashes only once
// for each run of them. Not even reading is thread-safe.
class IdSet {
 public:
  IdSet() = default;
  IdSet(const IdSet&) = delete;
  IdSet& operator=(const IdSet&) = delete;

  void Insert(uint64_t id) {
    if (id / kRun != last_run_ || last_ == nullptr) last_ = &runs_[last_run_ = id / kRun];
    (*last_)[id % kRun] = true;
  }

  bool Contains(uint64_t id) {
    if (id / kRun != last_run_) {
      const auto found = runs_.find(last_run_ = id / kRun);
      last_ = found == runs_.end() ? nullptr : &found->second;
    }
    return last_ != nullptr && (*last_)[id % kRun];
  }

 private:
  static constexpr uint64_t kRun = 2048;

  absl::node_hash_map<uint64_t, std::bitset<kRun>> runs_;
  uint64_t last_run_ = 0;
  std::bitset<kRun>* last_ = nullptr;
};

}  // namespace prof
