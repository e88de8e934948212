#include "libprof/base/quiet_write.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

namespace prof {

ssize_t QuietWrite(int fd, std::string_view bytes) {
  sigset_t raised_by_write;
  sigset_t previous;
  sigemptyset(&raised_by_write);
  sigaddset(&raised_by_write, SIGPIPE);
  sigaddset(&raised_by_write, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised_by_write, &previous);
  const ssize_t written = write(fd, bytes.data(), bytes.size());
  const int error = errno;
  if (written < 0 && (error == EPIPE || error == EFBIG)) {
    const timespec now{};
    sigtimedwait(&raised_by_write, nullptr, &now);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  errno = error;
  return written;
}

}  // namespace prof
