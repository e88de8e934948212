#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "libprof/base/error.h"
#include "libprof/record/chunk_encoder.h"
#include "libprof/record/logbook.h"
#include "libprof/record/sink.h"

namespace prof {

// Turns events into the numbered, compressed frames of one trace. For one thread.
class ChunkWriter {
 public:
  ChunkWriter(Logbook& logbook, std::shared_ptr<Sink> sink);

  ChunkEncoder& chunk() { return chunk_; }
  Sink& sink() { return *sink_; }

  // Call between events, often. It invalidates the results of chunk().Ref().
  void CutIfFull() {
    if (chunk_.memory_bytes() >= full_bytes_) Cut(/*last=*/false);
  }

  void CutIfAnythingIsNew();

  // If the frame cannot be written, its events are counted as lost and the error is returned.
  MaybeError Cut(bool last);

  // Drops the chunk under way, counting its events as lost.
  void Discard(wire::LossCause cause);

  // Whether, since the last call, a chunk was dropped or a new file begun.
  bool TakeFreshStart() { return std::exchange(fresh_start_, false); }

 private:
  // `ending` is the Chunk field to set, or 0 for none.
  MaybeError Write(uint32_t ending);
  std::string Encode(uint32_t ending);
  MaybeError Compress(std::string_view message, std::string& frame);

  Logbook& logbook_;
  const std::shared_ptr<Sink> sink_;
  const size_t full_bytes_;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_;
  ChunkEncoder chunk_;
  uint64_t sequence_ = 0;
  uint64_t written_revision_ = 0;
  bool fresh_start_ = false;
};

}  // namespace prof
