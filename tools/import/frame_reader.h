#pragma once

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "tools/trace/recording.h"

namespace prof {

// Yields every intact frame of a trace file, and notes the bytes in between.
class FrameReader {
 public:
  struct Frame {
    uint64_t offset;
    uint64_t bytes;
    // Decompressed, and valid until the next call.
    std::string_view content;
  };

  // `file` must outlive the reader.
  explicit FrameReader(std::string_view file);

  std::optional<Frame> Next();

  // Where Next() looks first.
  uint64_t offset() const { return offset_; }
  void Skip(uint64_t bytes) { offset_ += bytes; }

  // For a frame whose content turned out to be unusable. Adjacent damage is merged.
  void NoteDamage(uint64_t offset, uint64_t bytes, std::string cause);
  const std::vector<Damage>& damage() const { return damage_; }

 private:
  // Returns the cause of failure, or null with `frame` filled in.
  const char* Decompress(std::string_view compressed, Frame& frame);

  const std::string_view file_;
  size_t offset_ = 0;
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_;
  // Grows only: a false header must not cost the time to clear 16 MiB.
  std::vector<char> content_;
  std::vector<Damage> damage_;
};

}  // namespace prof
