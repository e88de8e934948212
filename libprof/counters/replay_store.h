#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace prof {

// Carries counter-data images from one run of an application replay to the next, as files in a
// folder that `prof run` owns. For one thread at a time.
//
// A process is known across runs by its program, rank and visible devices, and then by the order
// in which those like it started CUDA.
class ReplayStore {
 public:
  ReplayStore(const std::string& folder, uint64_t pass);

  // What the previous run saved for this launch.
  std::optional<std::vector<uint8_t>> Take(uint64_t shape_id, uint64_t occurrence) const;

  // Returns false, with errno set, if it cannot be written.
  bool Save(uint64_t shape_id, uint64_t occurrence, const std::vector<uint8_t>& image) const;

 private:
  std::string PathOf(uint64_t shape_id, uint64_t occurrence, uint64_t pass) const;

  const uint64_t pass_;
  std::string prefix_;
};

}  // namespace prof
