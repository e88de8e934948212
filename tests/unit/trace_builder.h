#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "tools/trace/recording.h"

namespace prof::test {

// Frames a chunk written in protobuf's text format, with protobuf and zstd alone: none of libprof's
// encoder is involved. The format versions are filled in.
std::string Frame(const std::string& chunk_text);

struct Loaded {
  absl::Status status;
  Recording recording;
  // `prof dump`'s JSON for each event.
  std::vector<std::string> events;
};

// Reads bytes as a trace file.
Loaded LoadTrace(const std::string& bytes);

// The CSV of one report on a file, without its header; or the error.
std::string ReportCsv(const std::string& report, const std::string& path);

}  // namespace prof::test
