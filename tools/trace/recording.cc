#include "tools/trace/recording.h"

#include <algorithm>
#include <filesystem>

namespace prof {

bool IsInput(const std::string& path, const Recording& recording) {
  return std::ranges::any_of(recording.files, [&](const InputFile& file) {
    std::error_code ignored;
    return std::filesystem::equivalent(path, file.path, ignored);
  });
}

}  // namespace prof
