#pragma once

#include <cstdint>

namespace prof {

// Widens CUPTI's 32-bit correlation ids, which wrap. Ids may arrive out of order by up to 2^31.
class CorrelationIds {
 public:
  // 0 means none, and stays 0.
  uint64_t Widen(uint32_t id) {
    if (id == 0) return 0;
    const int64_t nearest = highest_ + static_cast<int32_t>(id - static_cast<uint32_t>(highest_));
    const int64_t wide = nearest > 0 ? nearest : id;
    if (wide > highest_) highest_ = wide;
    return wide;
  }

 private:
  int64_t highest_ = 0;
};

}  // namespace prof
