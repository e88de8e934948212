#pragma once

#include <vector>

#include "tools/trace/batch.h"

namespace prof {

enum class CallRole {
  kOther,
  kKernelLaunch,
  kGraphLaunch,
  kBeginCapture,
  kEndCapture,
  // Waits for all of a device's work.
  kDeviceWait,
  // Waits for one stream's, as a blocking copy also does.
  kStreamWait,
};

// The role of each shape in a batch of API calls. A call that failed has none.
std::vector<CallRole> RolesOf(const Batch& calls);

}  // namespace prof
