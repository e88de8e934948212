#pragma once

#include <cstdint>

namespace prof {

// Times in a trace lie within this of zero (73 years), so that no difference of two overflows.
inline constexpr int64_t kMaxTimeNs = int64_t{1} << 61;

// Whether an event can be stored with these times. One that cannot is counted as untimed.
constexpr bool IsPlausible(int64_t start_ns, int64_t end_ns) {
  return -kMaxTimeNs < start_ns && start_ns <= end_ns && end_ns < kMaxTimeNs;
}

}  // namespace prof
