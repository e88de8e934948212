#include "tools/trace/call_roles.h"

#include <algorithm>
#include <initializer_list>

namespace prof {
namespace {

bool StartsWithAny(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

// "cudaMalloc_v3020" gives "Malloc".
std::string_view Stem(std::string_view name) {
  for (const std::string_view prefix : {"__cuda", "cuda", "cu"}) {
    if (!name.starts_with(prefix)) continue;
    name.remove_prefix(prefix.size());
    return name.substr(0, name.find('_'));
  }
  return "";
}

}  // namespace

CallRole RoleOf(std::string_view name) {
  name = Stem(name);
  if (name == "Launch" || StartsWithAny(name, {"LaunchKernel", "LaunchCooperativeKernel"}))
    return CallRole::kKernelLaunch;
  if (name == "GraphLaunch") return CallRole::kGraphLaunch;
  if (name.starts_with("StreamBeginCapture")) return CallRole::kBeginCapture;
  if (name == "StreamEndCapture") return CallRole::kEndCapture;
  if (name == "DeviceSynchronize" || name == "CtxSynchronize" || name == "ThreadSynchronize")
    return CallRole::kDeviceWait;
  if (name == "StreamSynchronize") return CallRole::kStreamWait;
  if (name == "EventSynchronize") return CallRole::kEventWait;
  if (name == "Memcpy" || name == "MemcpyDtoH") return CallRole::kBlockingCopy;
  if (StartsWithAny(name, {"Memcpy", "MemPrefetch"})) return CallRole::kCopy;
  if (name.starts_with("Memset")) return CallRole::kMemset;
  if (StartsWithAny(name,
                    {"Malloc", "MemAlloc", "HostAlloc", "MemHostAlloc", "HostRegister",
                     "MemHostRegister", "MemCreate", "MemMap", "MemSetAccess", "ArrayCreate"}))
    return CallRole::kAllocation;
  if (StartsWithAny(name, {"Free", "MemFree", "HostUnregister", "MemHostUnregister", "MemUnmap",
                           "MemRelease", "ArrayDestroy"}))
    return CallRole::kFree;
  if (StartsWithAny(name, {"ModuleLoad", "LibraryLoad", "Link", "FuncLoad"}))
    return CallRole::kModuleLoad;
  return CallRole::kOther;
}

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
