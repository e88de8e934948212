#include "tools/analysis/call_roles.h"

#include <string_view>

namespace prof {
namespace {

// Takes runtime and driver names, with any suffix.
CallRole RoleOf(std::string_view name) {
  for (const std::string_view prefix : {"__cuda", "cuda", "cu"}) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    break;
  }
  name = name.substr(0, name.find('_'));
  if (name.starts_with("LaunchKernel") || name.starts_with("LaunchCooperativeKernel"))
    return CallRole::kKernelLaunch;
  if (name == "GraphLaunch") return CallRole::kGraphLaunch;
  if (name.starts_with("StreamBeginCapture")) return CallRole::kBeginCapture;
  if (name == "DeviceSynchronize" || name == "CtxSynchronize" || name == "ThreadSynchronize")
    return CallRole::kDeviceWait;
  if (name == "StreamSynchronize" || name == "Memcpy" || name == "MemcpyDtoH")
    return CallRole::kStreamWait;
  return name == "StreamEndCapture" ? CallRole::kEndCapture : CallRole::kOther;
}

}  // namespace

std::vector<CallRole> RolesOf(const Batch& calls) {
  std::vector<CallRole> roles;
  roles.reserve(calls.shapes.size());
  for (const v1::Shape& shape : calls.shapes) {
    const CallRole role = RoleOf(calls.NameOf(shape));
    // A capture ends even if it was invalid.
    roles.push_back(shape.result() == 0 || role == CallRole::kEndCapture ? role : CallRole::kOther);
  }
  return roles;
}

}  // namespace prof
