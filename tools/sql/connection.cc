#include "tools/sql/connection.h"

#include <sqlite3.h>

#include <algorithm>
#include <chrono>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace prof::sql {
namespace {

using Clock = std::chrono::steady_clock;

int AllowOnlyReading(void* /*data*/, int action, const char* first, const char* /*second*/,
                     const char* /*database*/, const char* /*trigger*/) {
  const std::string_view name = first == nullptr ? "" : first;
  // A table-valued pragma declares itself through the schema table, and writes nothing.
  const bool describes =
      (action == SQLITE_PRAGMA && (name == "table_info" || name == "table_list")) ||
      (action == SQLITE_UPDATE && name == "sqlite_master");
  return action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_FUNCTION ||
                 action == SQLITE_RECURSIVE || describes
             ? SQLITE_OK
             : SQLITE_DENY;
}

Cell CellAt(sqlite3_stmt* statement, int index) {
  const int type = sqlite3_column_type(statement, index);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return int64_t{sqlite3_column_int64(statement, index)};
  if (type == SQLITE_FLOAT) return sqlite3_column_double(statement, index);
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return bytes == nullptr ? "" : std::string(bytes, sqlite3_column_bytes(statement, index));
}

std::vector<Column> ColumnsOf(sqlite3_stmt* statement) {
  std::vector<Column> columns;
  for (int i = 0; i < sqlite3_column_count(statement); ++i) {
    std::string name = sqlite3_column_name(statement, i);
    // JSON needs distinct keys.
    if (name.empty() || std::ranges::count(columns, name, &Column::name) > 0)
      absl::StrAppend(&name, ":", i + 1);
    columns.push_back({name, name, Unit::kPlain});
  }
  return columns;
}

void Bind(sqlite3_stmt* statement, int index, const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell)) {
    sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  } else if (const auto* integer = std::get_if<int64_t>(&cell)) {
    sqlite3_bind_int64(statement, index, *integer);
  } else if (const auto* real = std::get_if<double>(&cell)) {
    sqlite3_bind_double(statement, index, *real);
  } else {
    sqlite3_bind_null(statement, index);
  }
}

}  // namespace

Connection::Connection(const std::string& path) {
  sqlite3* connection = nullptr;
  const int result = sqlite3_open_v2(path.c_str(), &connection,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  connection_.reset(connection, sqlite3_close_v2);
  Check(result == SQLITE_OK);
}

void Connection::Check(bool succeeded) {
  if (!succeeded) status_.Update(absl::InternalError(sqlite3_errmsg(connection_.get())));
}

void Connection::Execute(const std::string& statements) {
  if (!status_.ok()) return;
  Check(sqlite3_exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr) ==
        SQLITE_OK);
}

void Connection::Insert(const char* table, const Values& values) {
  if (!status_.ok()) return;
  std::vector<const char*> key = {table};
  for (const auto& [name, value] : values) key.push_back(name);
  std::shared_ptr<sqlite3_stmt>& insert = inserts_[key];
  if (insert == nullptr) {
    std::string names;
    std::string marks;
    for (const auto& [name, value] : values) {
      absl::StrAppend(&names, names.empty() ? "\"" : ",\"", name, "\"");
      marks += marks.empty() ? "?" : ",?";
    }
    const std::string text =
        absl::StrCat("INSERT INTO ", table, "(", names, ") VALUES(", marks, ")");
    sqlite3_stmt* statement = nullptr;
    Check(sqlite3_prepare_v2(connection_.get(), text.c_str(), -1, &statement, nullptr) ==
          SQLITE_OK);
    if (statement == nullptr) return;
    insert.reset(statement, sqlite3_finalize);
  }
  for (size_t i = 0; i < values.size(); ++i)
    Bind(insert.get(), static_cast<int>(i) + 1, values[i].second);
  Check(sqlite3_step(insert.get()) == SQLITE_DONE);
  sqlite3_reset(insert.get());
}

absl::StatusOr<Table> Connection::Query(const std::string& text, int timeout_s) {
  if (!status_.ok()) return status_;
  sqlite3* connection = connection_.get();
  Clock::time_point deadline = Clock::now() + std::chrono::seconds(timeout_s);
  const auto overdue = [](void* data) {
    return static_cast<int>(Clock::now() > *static_cast<Clock::time_point*>(data));
  };
  sqlite3_progress_handler(connection, timeout_s == 0 ? 0 : 10'000, overdue, &deadline);
  sqlite3_set_authorizer(connection, AllowOnlyReading, nullptr);
  sqlite3_stmt* statement = nullptr;
  sqlite3_stmt* second = nullptr;
  const absl::Cleanup restorer = [&] {
    sqlite3_finalize(statement);
    sqlite3_finalize(second);
    sqlite3_set_authorizer(connection, nullptr, nullptr);
    sqlite3_progress_handler(connection, 0, nullptr, nullptr);
  };
  const auto failure = [&](int result) {
    return absl::InvalidArgumentError(result == SQLITE_AUTH ? "the query must only read"
                                      : result == SQLITE_INTERRUPT
                                          ? absl::StrCat("the query ran for over ", timeout_s, " s")
                                          : sqlite3_errmsg(connection));
  };

  const char* rest = nullptr;
  int result = sqlite3_prepare_v2(connection, text.c_str(), -1, &statement, &rest);
  if (result != SQLITE_OK) return failure(result);
  if (statement == nullptr) return absl::InvalidArgumentError("the query is empty");
  if (sqlite3_stmt_readonly(statement) == 0) return failure(SQLITE_AUTH);
  if (sqlite3_prepare_v2(connection, rest, -1, &second, nullptr) != SQLITE_OK || second != nullptr)
    return absl::InvalidArgumentError("the query must be one statement");

  Table table{"query", "", ColumnsOf(statement)};
  while ((result = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = table.rows.emplace_back();
    for (size_t i = 0; i < table.columns.size(); ++i) {
      row.push_back(CellAt(statement, static_cast<int>(i)));
      if (std::holds_alternative<std::string>(row.back())) table.columns[i].unit = Unit::kWholeText;
    }
  }
  if (result != SQLITE_DONE) return failure(result);
  return table;
}

}  // namespace prof::sql
