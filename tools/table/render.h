#pragma once

#include <span>
#include <string>

#include "tools/table/table.h"

namespace prof {

enum class Format { kTable, kCsv, kJson, kMarkdown };

struct Style {
  Format format = Format::kTable;
  size_t width = 120;
  bool terminal = false;
};

// CSV of several tables is one block for each, with a first column `report`. JSON is an object
// from each table's name to its rows.
std::string Render(std::span<const Table> tables, const Style& style);

}  // namespace prof
