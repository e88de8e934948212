#pragma once

#include <nvtx3/nvToolsExt.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "libprof/host/nvtx_entry.h"

namespace prof {

// Our domain and string handles are ids from NvtxNames, so a stray one is never dereferenced.
inline uint32_t IdOfHandle(const void* handle) {
  return static_cast<uint32_t>(reinterpret_cast<uintptr_t>(handle));
}

inline std::string_view NvtxText(const char* text) {
  return text == nullptr ? std::string_view()
                         : std::string_view(text, strnlen(text, kMaxNvtxTextBytes + 1));
}

// Reads any of the three forms in which NVTX passes a message. Null is an empty message.
class NvtxArgument {
 public:
  explicit NvtxArgument(const char* text) { SetText(text); }
  explicit NvtxArgument(const wchar_t* text) { SetText(text); }
  explicit NvtxArgument(const nvtxEventAttributes_t* attributes);
  NvtxArgument(const NvtxArgument&) = delete;
  NvtxArgument& operator=(const NvtxArgument&) = delete;

  void SetId(uint64_t id) {
    details_.id = id;
    message_.details = &details_;
  }

  // Text is at most one character longer than kMaxNvtxTextBytes, which shows that it was cut.
  const NvtxMessage& message() const { return message_; }

 private:
  void SetText(const char* text) { message_.text = NvtxText(text); }
  void SetText(const wchar_t* text);

  NvtxMessage message_;
  NvtxDetails details_;
  std::string utf8_;
};

}  // namespace prof
