#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace prof {

// A regular file's bytes, read-only. Copies share the mapping.
class MappedFile {
 public:
  // The error gives the cause, without the path.
  static absl::StatusOr<MappedFile> Open(const std::string& path);

  std::string_view bytes() const { return {data_.get(), size_}; }

  // Stops the pages read so far from counting as our memory. They can be read again.
  void ReleasePages() const;

 private:
  std::shared_ptr<const char> data_;
  size_t size_ = 0;
};

}  // namespace prof
