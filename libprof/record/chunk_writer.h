#pragma once

#include <zstd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "libprof/base/error.h"
#include "libprof/record/chunk_encoder.h"
#include "libprof/record/logbook.h"

namespace prof {

// Turns events into the numbered, compressed frames of one trace. For one thread.
class ChunkWriter {
 public:
  using Output = std::function<MaybeError(std::string_view frame)>;

  ChunkWriter(Logbook& logbook, Output output);

  ChunkEncoder& chunk() { return chunk_; }

  // Call between events, often. It invalidates the results of chunk().Ref().
  void CutIfFull() {
    if (chunk_.memory_bytes() >= kFullBytes) Cut(/*last=*/false);
  }

  void CutIfAnythingIsNew();

  // If the frame cannot be written, its events are counted as lost and the error is returned.
  MaybeError Cut(bool last);

  // Drops the chunk under way, counting its events as lost.
  void Discard(wire::LossCause cause);

 private:
  static constexpr size_t kFullBytes = size_t{768} << 10;

  std::string Encode(bool last);
  MaybeError CompressAndWrite(std::string_view message);

  Logbook& logbook_;
  const Output output_;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> compressor_;
  ChunkEncoder chunk_;
  uint64_t sequence_ = 0;
  uint64_t written_revision_ = 0;
};

}  // namespace prof
