#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/trace/batch.h"
#include "tools/trace/recording.h"

namespace prof {

// Load(), with the checks and the warnings that every command opens with.
absl::StatusOr<Recording> LoadAndWarn(const std::vector<std::string>& inputs,
                                      const BatchConsumer& consume);

}  // namespace prof
