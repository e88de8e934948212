#pragma once

#include <string_view>

namespace simgpu {

// The error that SIMGPU_FAIL asks this call to return, or 0. The variable is a comma-separated list
// of NAME=CODE or NAME@N=CODE. NAME may end in *; N picks the Nth matching call, and says so on
// stderr; a CODE of "hang" never returns.
int InjectedFault(std::string_view function);

// Aborts if the caller has broken one of CUDA's or CUPTI's rules.
void Require(bool holds, const char* rule);

// The number in an environment variable.
int Setting(const char* name, int fallback);

}  // namespace simgpu
