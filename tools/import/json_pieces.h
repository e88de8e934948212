#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace prof {

// Passes on a file's text block by block, inflating it if it is gzipped, for as long as `consume`
// is true. Returns why it ended early, if it did.
std::optional<std::string> StreamText(std::string_view bytes,
                                      const std::function<bool(std::string_view)>& consume);

// Cuts a trace's JSON into values small enough to parse one at a time, so that memory stays flat
// and one bad event spoils only itself. It checks nothing but the nesting.
class JsonPieces {
 public:
  struct Piece {
    // The root's member that it is or is in. Empty under a root that is an array.
    std::string_view key;
    // Whether it is an element of the list of events.
    bool is_event = false;
    // It may be changed.
    std::string& text;
    uint64_t offset = 0;
    uint64_t line = 0;
  };

  explicit JsonPieces(std::function<void(const Piece&)> consume) : consume_(std::move(consume)) {}

  void Add(std::string_view block);

  // Whether the text so far ends with a whole event.
  bool between_events() const { return in_events_ && depth_ == piece_depth_ && text_.empty(); }
  // In place of Add(), for whole events that were read in another way.
  void Skip(uint64_t bytes, uint64_t lines) {
    offset_ += bytes;
    line_ += lines;
  }

  bool complete() const { return started_ && depth_ == 0; }
  uint64_t offset() const { return offset_; }
  uint64_t line() const { return line_; }
  // Of the value under way.
  size_t pending_bytes() const { return text_.size(); }

 private:
  // Returns whether `c` belongs to a piece.
  bool OnStructure(char c);
  void Emit();

  const std::function<void(const Piece&)> consume_;
  bool started_ = false;
  bool in_string_ = false;
  bool escaped_ = false;
  int64_t depth_ = 0;
  // The depth at which commas part pieces.
  int64_t piece_depth_ = 1;
  bool in_events_ = false;
  std::string key_;
  std::string text_;
  uint64_t offset_ = 0;
  uint64_t line_ = 1;
  uint64_t piece_offset_ = 0;
  uint64_t piece_line_ = 0;
};

}  // namespace prof
