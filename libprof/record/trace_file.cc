#include "libprof/record/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "libprof/base/quiet_write.h"
#include "libprof/record/output_path.h"
#include "proto/framing.h"

namespace prof {
namespace {

constexpr off_t kClosingFrameBytes = 16 << 10;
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
  return has_pid ? NumberedPath(path, attempt + 1)
                 : NumberedPath(InsertBeforeSuffix(path, pid), attempt);
}

Error CannotWrite(const std::string& path, int error) {
  return {Error::Code::kOutput, "cannot write " + path + ": " + ErrnoText(error)};
}

}  // namespace

MaybeError TraceFile::Create(const std::string& path, bool overwrite) {
  path_ = path;
  size_ = 0;
  struct stat existing {};
  int error = 0;
  if (stat(path.c_str(), &existing) == 0 && !S_ISREG(existing.st_mode)) {
    error = Open(0, /*again=*/false);
  } else {
    if (overwrite) RemoveUnlessInUse(path);
    error = Open(O_CREAT | O_EXCL, /*again=*/false);
    for (int attempt = 1; error == EEXIST && attempt < kMaxNameAttempts; ++attempt) {
      path_ = AlternativeName(path, attempt);
      error = Open(O_CREAT | O_EXCL, /*again=*/false);
    }
  }
  if (error != 0) return CannotWrite(path_, error);
  return std::nullopt;
}

MaybeError TraceFile::Append(std::string_view frame, bool closing) {
  // The host may have closed our descriptor, and opened a file of its own under the same number.
  if (fd_.Get() < 0) {
    if (const int error = Open(0, /*again=*/true)) return CannotWrite(path_, error);
  }
  struct stat status {};
  if (regular_ && fstat(fd_.Get(), &status) == 0 && status.st_nlink == 0)
    return CannotWrite(path_, ENOENT);
  const auto size = static_cast<off_t>(frame.size());
  if (regular_ && !closing &&
      fallocate(fd_.Get(), FALLOC_FL_KEEP_SIZE, size_, size + kClosingFrameBytes) != 0 &&
      (errno == ENOSPC || errno == EDQUOT)) {
    return CannotWrite(path_, errno);
  }
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t written = QuietWrite(fd_.Get(), rest);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) {
      const int error = written < 0 ? errno : EIO;
      // Where this fails, as on a FIFO, readers skip the torn frame.
      [[maybe_unused]] const int undone = ftruncate(fd_.Get(), size_);
      return CannotWrite(path_, error);
    }
    rest.remove_prefix(written);
  }
  size_ += size;
  // Gives back the room that was kept.
  [[maybe_unused]] const bool trimmed = regular_ && closing && ftruncate(fd_.Get(), size_) == 0;
  return std::nullopt;
}

int TraceFile::Open(int flags, bool again) {
  // Opening a FIFO that has no reader must fail rather than wait.
  const int fd = open(path_.c_str(), flags | O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0600);
  if (fd < 0) return errno;
  if (again && !fd_.IsSameFile(fd)) {
    close(fd);
    return ESTALE;
  }
  struct stat status {};
  regular_ = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
  fcntl(fd, F_SETFL, O_APPEND);
  if (regular_) flock(fd, LOCK_SH | LOCK_NB);
  fd_.Reset(fd);
  return 0;
}

}  // namespace prof
