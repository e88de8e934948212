#pragma once

#include <array>
#include <cstdint>

#include "absl/container/node_hash_map.h"

namespace prof {

// A value for each correlation id, zero until it is set. Ids mostly come in order and close
// together, so this hashes only once for each run of them. Not even reading is thread-safe.
template <typename Value>
class IdMap {
 public:
  IdMap() = default;
  IdMap(const IdMap&) = delete;
  IdMap& operator=(const IdMap&) = delete;

  Value& operator[](uint64_t id) {
    if (id / kRun != last_run_ || last_ == nullptr) last_ = &runs_[last_run_ = id / kRun];
    return (*last_)[id % kRun];
  }

  Value At(uint64_t id) {
    if (id / kRun != last_run_) {
      const auto found = runs_.find(last_run_ = id / kRun);
      last_ = found == runs_.end() ? nullptr : &found->second;
    }
    return last_ == nullptr ? Value() : (*last_)[id % kRun];
  }

 private:
  static constexpr uint64_t kRun = 256 / sizeof(Value);

  absl::node_hash_map<uint64_t, std::array<Value, kRun>> runs_;
  uint64_t last_run_ = 0;
  std::array<Value, kRun>* last_ = nullptr;
};

}  // namespace prof
