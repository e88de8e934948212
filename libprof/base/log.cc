#include "libprof/base/log.h"

#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string>

namespace prof {

void Log(std::string_view message) {
  constexpr int kWaitMs = 100;
  std::string line = "libprof: ";
  for (const char c : message) line += static_cast<unsigned char>(c) < ' ' ? '?' : c;
  line += '\n';

  pollfd target{STDERR_FILENO, POLLOUT, 0};
  if (poll(&target, 1, kWaitMs) != 1 || target.revents != POLLOUT) return;

  sigset_t raised_by_write;
  sigset_t previous;
  sigemptyset(&raised_by_write);
  sigaddset(&raised_by_write, SIGPIPE);
  sigaddset(&raised_by_write, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised_by_write, &previous);
  if (write(STDERR_FILENO, line.data(), line.size()) < 0 && (errno == EPIPE || errno == EFBIG)) {
    const timespec now{};
    sigtimedwait(&raised_by_write, nullptr, &now);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

}  // namespace prof
