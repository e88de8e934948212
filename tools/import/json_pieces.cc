#include "tools/import/json_pieces.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "absl/cleanup/cleanup.h"

namespace prof {
namespace {

constexpr size_t kBlockBytes = size_t{256} << 10;
constexpr std::string_view kGzipMagic = "\x1F\x8B";

}  // namespace

std::optional<std::string> StreamText(std::string_view bytes,
                                      const std::function<bool(std::string_view)>& consume) {
  if (!bytes.starts_with(kGzipMagic)) {
    for (size_t at = 0; at < bytes.size() && consume(bytes.substr(at, kBlockBytes));)
      at += kBlockBytes;
    return std::nullopt;
  }
  z_stream stream{};
  constexpr int kGzipOnly = 16;
  if (inflateInit2(&stream, MAX_WBITS + kGzipOnly) != Z_OK) return "out of memory";
  const absl::Cleanup closer = [&] { inflateEnd(&stream); };
  std::vector<char> block(kBlockBytes);
  for (size_t at = 0;;) {
    stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data() + at));
    stream.avail_in = std::min(bytes.size() - at, kBlockBytes);
    stream.next_out = reinterpret_cast<Bytef*>(block.data());
    stream.avail_out = block.size();
    const int result = inflate(&stream, Z_NO_FLUSH);
    at = reinterpret_cast<const char*>(stream.next_in) - bytes.data();
    if (!consume({block.data(), block.size() - stream.avail_out})) return std::nullopt;
    if (result == Z_STREAM_END && !bytes.substr(at).starts_with(kGzipMagic)) return std::nullopt;
    if (result == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (result != Z_OK) {
      return (result == Z_BUF_ERROR ? "its gzip data is cut short at byte "
                                    : "its gzip data is damaged before byte ") +
             std::to_string(at);
    }
  }
}

void JsonPieces::Add(std::string_view block) {
  for (const char c : block) {
    line_ += c == '\n' ? 1 : 0;
    if (in_string_) {
      text_ += c;
      // No string holds a line end, so a stray quote spoils only its own line.
      in_string_ = c != '\n' && (escaped_ || c != '"');
      escaped_ = !escaped_ && c == '\\';
    } else if (static_cast<unsigned char>(c) > ' ' && !complete() && OnStructure(c)) {
      if (text_.empty()) {
        piece_offset_ = offset_;
        piece_line_ = line_;
      }
      text_ += c;
      in_string_ = c == '"';
      // At once, so that a file cut after an event keeps it.
      if (c == '}' && in_events_ && depth_ == piece_depth_) Emit();
    }
    ++offset_;
  }
}

bool JsonPieces::OnStructure(char c) {
  const bool opens = c == '{' || c == '[';
  if (!started_) {
    started_ = opens;
    in_events_ = c == '[';
    depth_ = opens ? 1 : 0;
    return false;
  }
  const bool closes = c == '}' || c == ']';
  if (depth_ > piece_depth_ || !(opens || closes || c == ',' || c == ':')) {
    depth_ += static_cast<int>(opens) - static_cast<int>(closes);
    return true;
  }
  if (c == ':' && !in_events_) {
    key_ = text_.size() < 2 ? "" : text_.substr(1, text_.size() - 2);
    text_.clear();
    return false;
  }
  if (opens) {
    const bool events = c == '[' && !in_events_ && key_ == "traceEvents";
    ++depth_;
    piece_depth_ += events ? 1 : 0;
    in_events_ |= events;
    return !events;
  }
  if (c == ':' || (c == '}' && in_events_)) return true;
  Emit();
  if (closes) {
    piece_depth_ = std::max<int64_t>(1, --depth_);
    in_events_ = false;
  }
  return false;
}

void JsonPieces::Emit() {
  if (!text_.empty()) consume_({key_, in_events_, text_, piece_offset_, piece_line_});
  text_.clear();
}

}  // namespace prof
