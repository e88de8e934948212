#pragma once

#include <sys/types.h>

#include "absl/status/statusor.h"
#include "proto/control.pb.h"

namespace prof {

// Asks a process's libprof. An error of its own comes back inside the response.
absl::StatusOr<v1::Response> Ask(pid_t pid, const v1::Request& request);

}  // namespace prof
