#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/export/record_lines.h"

namespace prof {
namespace {

int Dump(const Arguments& arguments) {
  // Read twice, so that warnings and descriptions come before the events without holding them.
  const absl::StatusOr<Recording> recording = LoadAndWarn(arguments, [](const Batch&) {});
  if (!recording.ok()) return Fail(recording.status());

  const Style style = StyleOf(arguments);
  int status = Print(DescriptionLines(*recording, style));
  const absl::StatusOr<Recording> again = LoadQuietly(arguments, [&](const Batch& batch) {
    // A running job may have added a process since the first pass.
    if (status != kExitOk || batch.process >= recording->processes.size()) return;
    status = Print(EventLines(batch, recording->processes[batch.process], style));
  });
  return again.ok() ? status : Fail(again.status());
}

}  // namespace

Command DumpCommand() {
  Command command = ReaderCommand("dump", "Print every record, one to a line",
                                  {{"format",
                                    "text|csv|json",
                                    "How to print (default text); json is JSON lines",
                                    '\0',
                                    {"text", "table", "csv", "json"}}});
  command.examples =
      "  prof dump train | less\n"
      "  prof dump train --format json | jq 'select(.kind == \"kernel\")'\n";
  command.run = Dump;
  return command;
}

}  // namespace prof
