#pragma once

#include <string>
#include <vector>

#include "tools/sql/connection.h"

namespace prof::sql {

// Creates every table, and fills those that name codes. docs/sql.md describes them.
void CreateSchema(Connection& database);

struct ProcessColumns {
  std::string table;
  // Those that hold a globalPid or globalTid. The first is never null.
  std::vector<std::string> ids;
  std::vector<std::string> times;
};

// Of the tables that hold events.
std::vector<ProcessColumns> EventTables();

}  // namespace prof::sql
