// How an NVTX call lies in a thread's BufferChain: an NvtxEntry, then NvtxDetails if it has them,
// then its text, padded to 8 bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "proto/trace_wire.h"

namespace prof {

inline constexpr size_t kMaxNvtxTextBytes = 8192;

enum class NvtxOp : uint8_t { kPush, kPop, kStart, kEnd, kMark };

struct NvtxEntry {
  int64_t time_ns;
  // An id from NvtxNames, or 0 for the default domain.
  uint32_t domain;
  uint16_t text_bytes;
  NvtxOp op;
  bool has_details;
};

struct NvtxDetails {
  // Pairs a start with its end.
  uint64_t id = 0;
  uint64_t payload = 0;
  wire::PayloadType payload_type = wire::PayloadType::kUnknown;
  uint32_t category = 0;
  // An id from NvtxNames, in place of text.
  uint32_t registered_text = 0;
  uint32_t color_argb = 0;
  bool has_color = false;
};

// The arguments of a call.
struct NvtxMessage {
  std::string_view text;
  const NvtxDetails* details = nullptr;
};

constexpr size_t NvtxEntryBytes(bool has_details, size_t text_bytes) {
  return sizeof(NvtxEntry) + (has_details ? sizeof(NvtxDetails) : 0) + (text_bytes + 7) / 8 * 8;
}

}  // namespace prof
