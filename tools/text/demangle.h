#pragma once

#include <string>

namespace prof {

// Returns anything but a well-formed C++ symbol unchanged.
std::string Demangle(const std::string& symbol);

}  // namespace prof
