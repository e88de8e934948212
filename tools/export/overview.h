#pragma once

#include <string>

#include "tools/table/render.h"
#include "tools/trace/recording.h"

namespace prof {

// What `prof info` prints. JSON is one object for the whole recording, with its files and processes
// inside; CSV has a row for each process.
std::string Overview(const Recording& recording, const Style& style);

}  // namespace prof
