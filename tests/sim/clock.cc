#include "tests/sim/clock.h"

#include <atomic>
#include <chrono>
#include <thread>

namespace simgpu {
namespace {

std::atomic<int64_t>& WallOffset() {
  static std::atomic<int64_t> offset_ns =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count() - Now();
  return offset_ns;
}

}  // namespace

int64_t Now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void SleepUntil(int64_t time_ns) {
  // Spins at the end, as the driver does: a sleep overshoots by far more than a short kernel takes.
  constexpr int64_t kSpinNs = 100'000;
  std::this_thread::sleep_for(std::chrono::nanoseconds(time_ns - Now() - kSpinNs));
  while (Now() < time_ns) std::this_thread::yield();
}

uint64_t CuptiTime(int64_t time_ns) { return time_ns + WallOffset(); }

void StepWallClock(int64_t by_ns) { WallOffset() += by_ns; }

}  // namespace simgpu
