// What libprof_osrt.so, which stands in for blocking libc calls, offers libprof.so.
#pragma once

#include <cstdint>
#include <ctime>

namespace prof {

struct OsListener {
  clockid_t clock = CLOCK_MONOTONIC;
  int64_t threshold_ns = 0;
  // It may run in a signal handler, or under an allocator's lock. `name` is never freed.
  void (*on_call)(void* context, const char* name, int64_t start_ns,
                  int64_t end_ns) noexcept = nullptr;
  void* context = nullptr;
};

}  // namespace prof

// Both are null unless that library was preloaded.
extern "C" {
// Null stops the timing. A listener must never be freed.
__attribute__((weak, visibility("default"))) void prof_osrt_listen(
    const prof::OsListener* listener);
// While a thread's changes add up to more than 0, its calls are ours, and not timed.
__attribute__((weak, visibility("default"))) void prof_osrt_mute(int change);
}

namespace prof {

inline void MuteOsCalls(int change) {
  if (prof_osrt_mute != nullptr) prof_osrt_mute(change);
}

}  // namespace prof
