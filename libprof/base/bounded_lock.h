#pragma once

#include <atomic>
#include <mutex>

#include "libprof/base/clock.h"

namespace prof {

// For a mutex whose holder may be stuck inside CUDA. The result owns it unless the wait ran out,
// or `*give_up` became true.
inline std::unique_lock<std::mutex> BoundedLock(std::mutex& mutex,
                                                const std::atomic<bool>* give_up = nullptr) {
  const int64_t deadline_ns = MonotonicNs() + 12 * kSecondNs;
  std::unique_lock lock(mutex, std::defer_lock);
  while (!lock.try_lock() && MonotonicNs() < deadline_ns && (give_up == nullptr || !*give_up))
    SleepNs(kMillisecondNs / 10);
  return lock;
}

}  // namespace prof
