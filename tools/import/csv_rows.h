#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace prof {

struct CsvRow {
  size_t line = 0;
  // Of the row's first byte.
  size_t offset = 0;
  std::vector<std::string> fields;
  // A quote was left open.
  bool cut = false;
};

// Reads CSV that a program's own output may surround, where a stray quote must not swallow what
// follows. So it takes one line at a time, unless asked for a row that may span several.
class CsvRows {
 public:
  // Skips a byte-order mark.
  CsvRows(std::string_view text, char delimiter);

  // Skips blank lines.
  std::optional<CsvRow> Next();

  // Reads a row that was cut again, with its quotes running over line ends.
  CsvRow Extend(const CsvRow& row);

 private:
  CsvRow Read(bool span_lines);

  const std::string_view text_;
  const char delimiter_;
  size_t offset_ = 0;
  size_t line_ = 1;
};

}  // namespace prof
