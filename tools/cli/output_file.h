#pragma once

#include <functional>
#include <ostream>
#include <string>

#include "absl/status/status.h"
#include "tools/trace/recording.h"

namespace prof {

// A file that takes its name only once it is whole, so that a failure leaves the old one as it was.
class OutputFile {
 public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const absl::Status& status() const { return status_; }
  // Where to write meanwhile.
  const std::string& draft() const { return draft_; }

  // Refuses to replace one of the recording's files.
  absl::Status Keep(const Recording& recording);

  // Fills the draft, and keeps it.
  absl::Status Write(const std::function<void(std::ostream&)>& fill, const Recording& recording);

 private:
  const std::string path_;
  std::string draft_;
  absl::Status status_;
};

}  // namespace prof
