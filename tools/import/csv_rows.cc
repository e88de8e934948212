#include "tools/import/csv_rows.h"

#include "absl/strings/ascii.h"

namespace prof {

CsvRows::CsvRows(std::string_view text, char delimiter)
    : text_(text), delimiter_(delimiter), offset_(text.starts_with("\xEF\xBB\xBF") ? 3 : 0) {}

std::optional<CsvRow> CsvRows::Next() {
  while (offset_ < text_.size()) {
    CsvRow row = Read(/*span_lines=*/false);
    if (row.fields.size() > 1 || !row.fields[0].empty()) return row;
  }
  return std::nullopt;
}

CsvRow CsvRows::Extend(const CsvRow& row) {
  offset_ = row.offset;
  line_ = row.line;
  return Read(/*span_lines=*/true);
}

CsvRow CsvRows::Read(bool span_lines) {
  CsvRow row{line_, offset_, {""}};
  bool quoted = false;
  while (offset_ < text_.size()) {
    const char c = text_[offset_++];
    const char next = offset_ < text_.size() ? text_[offset_] : '\0';
    std::string& field = row.fields.back();
    if (c == '\r' && next == '\n') continue;
    if (c == '\n' || (c == '\r' && !quoted)) {
      ++line_;
      if (!quoted || !span_lines) break;
    }
    if (c == '"' && quoted && next == '"') {
      field += text_[offset_++];
    } else if (c == '"' && (quoted || field.find_first_not_of(' ') == std::string::npos)) {
      quoted = !quoted;
    } else if (c == delimiter_ && !quoted) {
      row.fields.emplace_back();
    } else {
      field += c;
    }
  }
  row.cut = quoted;
  for (std::string& field : row.fields) absl::StripAsciiWhitespace(&field);
  return row;
}

}  // namespace prof
