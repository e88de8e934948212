#pragma once

#include <zstd.h>

#include <memory>
#include <string>
#include <string_view>

namespace prof::test {

// Makes a frame as docs/format.md gives it, with none of libprof's own code.
inline std::string FrameBytes(std::string_view content) {
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd(ZSTD_createCCtx(), ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_checksumFlag, 1);
  frame.resize(
      ZSTD_compress2(zstd.get(), frame.data(), frame.size(), content.data(), content.size()));
  std::string header("\x5B\x2A\x4D\x18\x0C\0\0\0libprof\0", 16);
  for (int shift = 0; shift < 32; shift += 8) header += static_cast<char>(frame.size() >> shift);
  return header + frame;
}

}  // namespace prof::test
