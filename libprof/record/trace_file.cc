#include "libprof/record/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "libprof/record/output_path.h"
#include "proto/framing.h"

namespace prof {
namespace {

// Above the descriptors that hosts expect to get, or pass to dup2().
constexpr int kHighDescriptor = 700;
constexpr int kMaxNameAttempts = 10'000;

void RemoveUnlessInUse(const std::string& path) {
  const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (fd < 0) return;
  if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) unlink(path.c_str());
  close(fd);
}

// NAME.PID.prof.zst, then NAME.PID-2.prof.zst and so on.
std::string AlternativeName(const std::string& path, int attempt) {
  const std::string pid = "." + std::to_string(getpid());
  const bool has_pid = path.ends_with(pid + std::string(kTraceSuffix));
  const int number = has_pid ? attempt + 1 : attempt;
  return InsertBeforeSuffix(
      path, (has_pid ? "" : pid) + (number > 1 ? "-" + std::to_string(number) : ""));
}

Error CannotWrite(const std::string& path, int error) {
  return {Error::Code::kOutput, "cannot write " + path + ": " + ErrnoText(error)};
}

}  // namespace

MaybeError TraceFile::Create(const std::string& path, bool overwrite) {
  path_ = path;
  struct stat existing {};
  int error = 0;
  if (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    error = Open(0);
  } else {
    if (overwrite) RemoveUnlessInUse(path);
    error = Open(O_CREAT | O_EXCL);
    for (int attempt = 1; error == EEXIST && attempt < kMaxNameAttempts; ++attempt) {
      path_ = AlternativeName(path, attempt);
      error = Open(O_CREAT | O_EXCL);
    }
  }
  if (error != 0) return CannotWrite(path_, error);
  return std::nullopt;
}

MaybeError TraceFile::Append(std::string_view frame) {
  // The host may have closed our descriptor, and opened a file of its own under the same number.
  if (!StillOurs()) {
    if (const int error = Open(0)) return CannotWrite(path_, error);
  }
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t written = write(fd_, rest.data(), rest.size());
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      const int error = written < 0 ? errno : EIO;
      // Where this fails, as on a FIFO, readers skip the torn frame.
      [[maybe_unused]] const bool undone = StillOurs() && ftruncate(fd_, size_) == 0;
      return CannotWrite(path_, error);
    }
    rest.remove_prefix(written);
  }
  size_ += static_cast<off_t>(frame.size());
  return std::nullopt;
}

void TraceFile::Close() {
  if (StillOurs()) close(fd_);
  fd_ = -1;
}

int TraceFile::Open(int flags) {
  // Opening a FIFO that has no reader must fail rather than wait.
  int fd = open(path_.c_str(), flags | O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);
  if (fd < 0) return errno;
  int moved = fcntl(fd, F_DUPFD_CLOEXEC, kHighDescriptor);
  if (moved < 0) moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved >= 0) {
    close(fd);
    fd = moved;
  }
  struct stat status {};
  fstat(fd, &status);
  if (inode_ != 0 && (status.st_dev != device_ || status.st_ino != inode_)) {
    close(fd);
    return ESTALE;
  }
  fcntl(fd, F_SETFL, O_APPEND);
  if (S_ISREG(status.st_mode)) flock(fd, LOCK_SH | LOCK_NB);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  fd_ = fd;
  return 0;
}

bool TraceFile::StillOurs() const {
  struct stat status {};
  return fstat(fd_, &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

}  // namespace prof
