#pragma once

#include <sys/types.h>

#include <atomic>
#include <string>
#include <string_view>

#include "libprof/base/error.h"

namespace prof {

// A trace file being written, with mode 0600, which holds whole frames only. It is flock()ed while
// open, so that others can tell that it is in use.
class TraceFile {
 public:
  TraceFile() = default;
  TraceFile(const TraceFile&) = delete;
  TraceFile& operator=(const TraceFile&) = delete;
  ~TraceFile() { Close(); }

  // If `path` is taken, uses a name beside it, unless `overwrite` is set and nobody is writing it.
  // A FIFO or device at `path` is written to as it is.
  MaybeError Create(const std::string& path, bool overwrite);

  // May block. Writes all of `frame`, or none of it.
  MaybeError Append(std::string_view frame);

  // Safe in a forked child.
  void Close();

  const std::string& path() const { return path_; }

 private:
  // Returns errno, or 0.
  int Open(int flags);
  bool StillOurs() const;

  std::string path_;
  std::atomic<int> fd_ = -1;
  dev_t device_ = 0;
  ino_t inode_ = 0;
  off_t size_ = 0;
};

}  // namespace prof
