#pragma once

#include <map>
#include <vector>

#include "tools/analysis/durations.h"
#include "tools/analysis/timeline/timeline.h"

namespace prof {

struct PathStep {
  enum class Kind { kFrame, kRange, kWork };

  bool operator<(const PathStep& other) const {
    return std::tie(name, file, line, kind) <
           std::tie(other.name, other.file, other.line, other.kind);
  }

  // "train (train.py:12)".
  std::string Text() const;

  Kind kind = Kind::kFrame;
  std::string_view name;
  std::string_view file;
  int line = 0;
};

struct PathCost {
  int64_t count = 0;
  int64_t total_ns = 0;
};

// GPU time by the launch's stack, the ranges around it, and the work; each the outermost first. It
// points into the timeline.
std::map<std::vector<PathStep>, PathCost> GpuPaths(const Timeline& timeline);

}  // namespace prof
