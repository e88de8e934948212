#include "tools/import/ncu/sheet.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "tools/import/csv_rows.h"

namespace prof::ncu {
namespace {

// How far the program's own output may push the header.
constexpr size_t kMostPreambleBytes = size_t{64} << 20;

constexpr auto kFacts = std::to_array<std::string_view>(
    {"ID", "Process ID", "Process Name", "Process", "Host Name", "Kernel Name", "Function Name",
     "Demangled Name", "Mangled Name", "Kernel Time", "Context", "Stream", "Block Size",
     "Grid Size", "Device", "Device Name", "CC"});

bool Has(const std::vector<std::string>& fields, std::string_view name) {
  return std::ranges::count(fields, name) > 0;
}

bool NamesKernel(const std::string& column) {
  return column == "Kernel Name" || column == "Function Name" || column == "Demangled Name";
}

bool IsHeader(const CsvRow& row) {
  return row.fields[0] == "ID" && std::ranges::any_of(row.fields, NamesKernel);
}

bool IsId(const std::string& field) {
  return !field.empty() && field.find_first_not_of("0123456789,.") == std::string::npos;
}

bool StartsTransposed(const CsvRow& row) {
  return row.fields[0] == "ID" && row.fields.size() > 1 && IsId(row.fields[1]);
}

// A spreadsheet may have saved it again with another.
char DelimiterOf(std::string_view text) {
  for (size_t at = text.find("ID"); at != std::string_view::npos; at = text.find("ID", at + 1)) {
    const size_t before = text.find_last_not_of("\"\xEF\xBB\xBF", at - 1);
    const size_t after = text.find_first_not_of('"', at + 2);
    const bool starts_line = at == 0 || before == std::string_view::npos || text[before] == '\n';
    if (starts_line && after != std::string_view::npos &&
        (text[after] == ',' || text[after] == ';' || text[after] == '\t'))
      return text[after];
  }
  return ',';
}

// The GUI writes "name [unit]".
void AddCell(std::string name, std::string unit, const std::string& value, size_t line,
             Launch& launch) {
  if (const size_t open = name.rfind(" ["); open != std::string::npos && name.ends_with(']')) {
    unit = name.substr(open + 2, name.size() - open - 3);
    name.resize(open);
  }
  if (std::ranges::count(kFacts, name) > 0) {
    launch.facts[name] = value;
  } else {
    launch.entries.push_back({std::move(name), std::move(unit), value, line});
  }
}

class SheetReader {
 public:
  SheetReader(std::string_view text, std::vector<Damage>& damage)
      : text_(text), rows_(text, DelimiterOf(text)), damage_(damage) {}

  std::vector<Launch> Read() {
    while (std::optional<CsvRow> row = rows_.Next()) {
      if (IsHeader(*row)) {
        header_ = row->fields;
        units_.assign(header_.size(), "");
        by_id_.clear();
      } else if (header_.empty() && StartsTransposed(*row)) {
        ReadTransposed(*row);
      } else if (header_.empty() || row->fields.size() < 2) {
        continue;
      } else if (row->fields[0].empty() && row->fields.size() == header_.size()) {
        units_ = row->fields;
      } else if (IsId(row->fields[0]) && IsOurs(*row)) {
        AddRow(row->cut ? rows_.Extend(*row) : *row);
      }
    }
    return std::move(launches_);
  }

 private:
  // The program may print numbers too, but not in quotes or this many.
  bool IsOurs(const CsvRow& row) const {
    return text_[row.offset] == '"' || row.fields.size() + 1 >= header_.size();
  }

  size_t Column(std::string_view name) const {
    return std::ranges::find(header_, name) - header_.begin();
  }

  void Damaged(const CsvRow& row) {
    const size_t end = std::min(text_.find('\n', row.offset), text_.size());
    damage_.push_back(
        {row.offset, end - row.offset, absl::StrCat("line ", row.line, " is cut short")});
  }

  void AddRow(const CsvRow& row) {
    const bool by_metric = Has(header_, "Metric Name") || Has(header_, "Metric Value");
    const size_t needed = by_metric ? Column("Metric Value") + 1 : header_.size();
    if (row.cut || row.fields.size() < needed) return Damaged(row);
    const auto field = [&](size_t i) { return i < row.fields.size() ? row.fields[i] : ""; };
    const auto [entry, added] = by_id_.try_emplace(
        {row.fields[0], field(Column("Process ID")), field(Column("Kernel Name"))},
        launches_.size());
    if (added) launches_.emplace_back();
    Launch& launch = launches_[entry->second];
    for (size_t i = 0; i < header_.size(); ++i) {
      const bool fact = std::ranges::count(kFacts, header_[i]) > 0;
      if (!by_metric || (fact && added)) AddCell(header_[i], units_[i], field(i), row.line, launch);
    }
    if (!by_metric) return;
    if (const std::string name = field(Column("Metric Name")); !name.empty()) {
      launch.entries.push_back(
          {name, field(Column("Metric Unit")), field(Column("Metric Value")), row.line});
    }
    if (Has(header_, "Rule Description"))
      launch.remarks.push_back(field(Column("Rule Description")));
  }

  // One column for each launch.
  void ReadTransposed(const CsvRow& ids) {
    const size_t first = launches_.size();
    const size_t count = std::ranges::count_if(ids.fields, IsId);
    launches_.resize(first + count);
    while (std::optional<CsvRow> row = rows_.Next()) {
      if (StartsTransposed(*row)) return ReadTransposed(*row);
      if (row->cut) row = rows_.Extend(*row);
      if (row->cut || row->fields.size() <= count) {
        Damaged(*row);
        continue;
      }
      for (size_t i = 0; i < count; ++i)
        AddCell(row->fields[0], "", row->fields[i + 1], row->line, launches_[first + i]);
    }
  }

  const std::string_view text_;
  CsvRows rows_;
  std::vector<Damage>& damage_;
  std::vector<std::string> header_;
  std::vector<std::string> units_;
  // Joined exports repeat ids.
  std::map<std::array<std::string, 3>, size_t> by_id_;
  std::vector<Launch> launches_;
};

}  // namespace

bool IsSheet(std::string_view text) {
  text = text.substr(0, kMostPreambleBytes);
  if (text.substr(0, 4096).find('\0') != std::string_view::npos) return false;
  if (text.find(" Name") == std::string_view::npos) return false;
  CsvRows rows(text, DelimiterOf(text));
  bool transposed = false;
  for (bool first = true; const std::optional<CsvRow> row = rows.Next(); first = false) {
    transposed |= first && StartsTransposed(*row);
    if (IsHeader(*row) || (transposed && NamesKernel(row->fields[0]))) return true;
  }
  return false;
}

absl::StatusOr<std::vector<Launch>> ReadSheet(std::string_view text, std::vector<Damage>& damage) {
  std::vector<Launch> launches = SheetReader(text, damage).Read();
  if (std::ranges::any_of(launches, [](const Launch& launch) { return !launch.entries.empty(); }))
    return launches;
  return absl::InvalidArgumentError("an Nsight Compute CSV with no metric in it" +
                                    (damage.empty() ? "" : ": " + damage.front().cause));
}

}  // namespace prof::ncu
