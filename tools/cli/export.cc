#include <algorithm>
#include <filesystem>

#include "absl/strings/str_join.h"
#include "proto/quantities.h"
#include "proto/spelling.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/cli/output_file.h"
#include "tools/import/database.h"
#include "tools/sql/event_writer.h"

namespace prof {
namespace {

absl::StatusOr<Recording> ToSqlite(const Arguments& arguments, const std::string& path) {
  sql::Connection database(path);
  sql::EventWriter tables(database);
  absl::StatusOr<Recording> recording =
      LoadAndWarn(arguments, [&](const Batch& batch) { tables.Add(batch); });
  if (!recording.ok()) return recording;
  tables.Finish(*recording);
  if (database.status().ok()) return recording;
  return absl::UnavailableError("cannot write the database: " +
                                std::string(database.status().message()));
}

// A slip such as `-o *.sqlite` must not cost a recording.
bool HoldsARecording(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  const Database database(path);
  return path.ends_with(".prof.zst") ||
         (database.HasTable("StringIds") && !database.HasTable("PROF_PROCESSES"));
}

int RunExport(const Arguments& given) {
  const std::vector<std::string> formats = {"sqlite"};
  Arguments arguments = given;
  std::optional<std::string> format;
  std::erase_if(arguments.flags["to"], [&](const std::string& value) {
    if (ParseDuration(value)) return false;
    format = value;
    return true;
  });
  if (arguments.flags["to"].empty()) arguments.flags.erase("to");
  if (!format || std::ranges::count(formats, *format) == 0) {
    return Fail(kExitUsage,
                "expected --to " + absl::StrJoin(formats, "|") +
                    (format ? ", not '" + *format + "'" + DidYouMean(*format, formats) : ""));
  }
  const std::optional<std::string> path = arguments.Value("output");
  if (!path) return Fail(kExitUsage, "expected -o FILE; see `prof export --help`");
  if (HoldsARecording(*path))
    return Fail(kExitUsage, *path + " holds a recording; choose another file, or remove it");
  OutputFile file(*path);
  if (!file.status().ok()) return Fail(file.status());
  const absl::StatusOr<Recording> recording = ToSqlite(arguments, file.draft());
  const absl::Status status = recording.ok() ? file.Keep(*recording) : recording.status();
  return status.ok() ? kExitOk : Fail(status);
}

}  // namespace

Command ExportCommand() {
  Command command = ReaderCommand(
      "export", "Convert traces for other tools",
      {{"to", "FORMAT", "sqlite. Given again with a time, only what starts before it"},
       {"output", "FILE", "The file to write", 'o'}});
  command.examples = "  prof export train --to sqlite -o train.sqlite\n";
  command.run = RunExport;
  return command;
}

}  // namespace prof
