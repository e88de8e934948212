#include "libprof/base/error.h"

#include <array>
#include <cstring>

namespace prof {

std::string ErrnoText(int number) {
  std::array<char, 128> buffer{};
  return strerror_r(number, buffer.data(), buffer.size());
}

}  // namespace prof
