#include "tools/cli/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "tools/cli/console.h"

namespace prof {
namespace {

absl::Status CannotWrite(const std::string& path, const std::string& cause) {
  return absl::UnavailableError("cannot write " + path + ": " + cause);
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::exists(path_, ignored) &&
      !std::filesystem::is_regular_file(path_, ignored)) {
    status_ = CannotWrite(path_, "it is not a regular file");
    return;
  }
  std::string draft = path_ + ".XXXXXX";
  const int fd = mkstemp(draft.data());
  if (fd < 0) {
    status_ = CannotWrite(path_, std::strerror(errno));
    return;
  }
  close(fd);
  draft_ = std::move(draft);
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

absl::Status OutputFile::Keep(const Recording& recording) {
  if (IsInput(path_, recording)) return UsageError(path_ + " is an input; choose another file");
  if (std::rename(draft_.c_str(), path_.c_str()) != 0)
    return CannotWrite(path_, std::strerror(errno));
  draft_.clear();
  return absl::OkStatus();
}

}  // namespace prof
