// The boundary between the host's threads and our code.
#pragma once

#include <pthread.h>

#include <cerrno>

#include "libprof/base/os_hooks.h"

namespace prof {

// Runs `body` so that the host sees nothing of it: no exception, no change of errno, no recorded
// libc call, and no thread cancellation while we hold a lock. Returns false if it threw.
template <typename Body>
bool Guarded(Body&& body) noexcept {
  const int saved_errno = errno;
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  bool finished = true;
  MuteOsCalls(1);
  try {
    body();
  } catch (...) {
    finished = false;
  }
  MuteOsCalls(-1);
  pthread_setcancelstate(cancel_state, nullptr);
  errno = saved_errno;
  return finished;
}

}  // namespace prof
