// CUPTI's descriptions of devices and contexts, as the messages of trace.proto.
#pragma once

#include <cupti.h>

#include <string>

namespace prof {

std::string EncodeDevice(const CUpti_ActivityDevice4& device, const char* name);
std::string EncodeContext(const CUpti_ActivityContext& context);

}  // namespace prof
