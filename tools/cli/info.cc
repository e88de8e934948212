#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/export/overview.h"

namespace prof {
namespace {

int Info(const Arguments& arguments) {
  const absl::StatusOr<Recording> recording = LoadAndWarn(arguments, [](const Batch&) {});
  if (!recording.ok()) return Fail(recording.status());
  return Print(Overview(*recording, StyleOf(arguments)));
}

}  // namespace

Command InfoCommand() {
  Command command =
      ReaderCommand("info", "Say what was recorded, and whether it is whole", {FormatFlag()});
  command.examples =
      "  prof info train\n"
      "  prof info train.4242.prof.zst --format json\n";
  command.run = Info;
  return command;
}

}  // namespace prof
