#include "tools/cli/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "tools/cli/console.h"
#include "tools/import/database.h"

namespace prof {
namespace {

absl::Status CannotWrite(const std::string& path, const std::string& cause) {
  return absl::UnavailableError("cannot write " + path + ": " + cause);
}

// A slip such as `-o *.sqlite` must not cost a recording.
bool HoldsARecording(const std::string& path) {
  const Database database(path);
  return path.ends_with(".prof.zst") || path.find(".pt.trace.json") != std::string::npos ||
         (database.HasTable("StringIds") && !database.HasTable("PROF_PROCESSES"));
}

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  std::error_code ignored;
  if (std::filesystem::exists(path_, ignored) &&
      !std::filesystem::is_regular_file(path_, ignored)) {
    status_ = CannotWrite(path_, "it is not a regular file");
    return;
  }
  if (std::filesystem::exists(path_, ignored) && HoldsARecording(path_)) {
    status_ = UsageError(path_ + " holds a recording; choose another file, or remove it");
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

absl::Status OutputFile::Write(const std::function<void(std::ostream&)>& fill,
                               const Recording& recording) {
  std::ofstream out(draft_, std::ios::binary);
  fill(out);
  out.close();
  return out ? Keep(recording) : CannotWrite(path_, std::strerror(errno));
}

absl::Status OutputFile::Keep(const Recording& recording) {
  if (IsInput(path_, recording)) return UsageError(path_ + " is an input; choose another file");
  if (std::rename(draft_.c_str(), path_.c_str()) != 0)
    return CannotWrite(path_, std::strerror(errno));
  draft_.clear();
  return absl::OkStatus();
}

}  // namespace prof
