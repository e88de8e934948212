#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tools/import/chunk_decoder.h"
#include "tools/parallel/ordered_jobs.h"

namespace prof {

// Decodes the frames of trace files on all cores, before they are asked for. It handles only
// intact ones, and leaves the rest to a FrameReader.
class ReadAhead {
 public:
  struct Frame {
    uint64_t bytes;
    DecodedChunk chunk;
  };

  // The files that will be read next, in order. Any may turn out to be no trace.
  void Expect(std::vector<std::string> paths) { expected_ = std::move(paths); }

  // Nothing, unless an intact frame starts there.
  std::optional<Frame> Take(const std::string& path, uint64_t offset);

 private:
  // A path and an offset.
  using Place = std::pair<std::string, uint64_t>;

  void MoveTo(const Place& place);
  bool PlanFrame();

  std::vector<std::string> expected_;
  size_t next_expected_ = 0;
  Place next_;
  std::shared_ptr<FILE> file_;
  std::deque<Place> planned_;
  OrderedJobs<std::optional<Frame>> jobs_;
};

}  // namespace prof
