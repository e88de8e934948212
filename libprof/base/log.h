#pragma once

#include <string_view>

namespace prof {

// Writes "libprof: MESSAGE" to stderr as one line, bypassing the host's stdio. Never raises
// SIGPIPE, and gives up if stderr is full.
void Log(std::string_view message);

}  // namespace prof
