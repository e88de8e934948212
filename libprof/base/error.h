#pragma once

#include <optional>
#include <string>

namespace prof {

struct Error {
  enum class Code { kInvalidArgument, kWrongState, kOutput, kTimeout, kSystem };

  Code code;
  std::string message;
};

// Empty on success.
using MaybeError = std::optional<Error>;

// Thread-safe strerror().
std::string ErrnoText(int number);

}  // namespace prof
