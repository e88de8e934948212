#pragma once

#include <string_view>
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
  kStreamWait,
  kEventWait,
  // Returns only when its stream has done the copy.
  kBlockingCopy,
  // It may still block, on pageable memory.
  kCopy,
  kMemset,
  kAllocation,
  kFree,
  kModuleLoad,
};

// Takes runtime and driver names, with any suffix.
CallRole RoleOf(std::string_view name);

inline bool IsWait(CallRole role) {
  return role == CallRole::kDeviceWait || role == CallRole::kStreamWait ||
         role == CallRole::kEventWait;
}
inline bool IsCopy(CallRole role) {
  return role == CallRole::kBlockingCopy || role == CallRole::kCopy;
}
inline bool IsLaunch(CallRole role) {
  return role == CallRole::kKernelLaunch || role == CallRole::kGraphLaunch;
}

// The role of each shape in a batch of API calls. A call that failed has none.
std::vector<CallRole> RolesOf(const Batch& calls);

}  // namespace prof
