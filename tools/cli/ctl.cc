#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_format.h"
#include "tools/cli/console.h"
#include "tools/launch/control_client.h"
#include "tools/text/printable.h"
#include "tools/text/units.h"
#include "tools/trace/labels.h"

namespace prof {
namespace {

std::string Show(const v1::Response& status, const Style& style) {
  const std::string mode = status.api_only() ? "api" : "full";
  const auto count = [](uint64_t value) { return Cell(static_cast<int64_t>(value)); };
  if (style.format == Format::kTable) {
    std::string text;
    const auto line = [&](const char* label, const std::string& value) {
      if (!value.empty()) absl::StrAppendFormat(&text, "%-9s%s\n", label, Printable(value));
    };
    line("State", Word(status.state()));
    line("Mode", mode + (status.mode_reason().empty() ? "" : ": " + status.mode_reason()));
    line("Output", status.output());
    line("Written", Counted(status.written_events(), "event") + ", " +
                        FormatBytes(static_cast<double>(status.written_bytes())));
    line("Dropped", FormatCount(status.dropped_records()));
    line("Error", status.first_error());
    return text;
  }
  const Table table{"status",
                    "",
                    {{"state"},
                     {"mode"},
                     {"mode_reason"},
                     {"output"},
                     {"written_events"},
                     {"written_bytes"},
                     {"dropped_records"},
                     {"first_error"}},
                    {{Word(status.state()), mode, TextOrUnknown(status.mode_reason()),
                      TextOrUnknown(status.output()), count(status.written_events()),
                      count(status.written_bytes()), count(status.dropped_records()),
                      TextOrUnknown(status.first_error())}}};
  return Render({&table, 1}, style);
}

int Control(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.operands;
  pid_t pid = 0;
  v1::Verb verb = v1::VERB_UNKNOWN;
  if (words.size() == 2) v1::Verb_Parse("VERB_" + absl::AsciiStrToUpper(words[1]), &verb);
  if (verb == v1::VERB_UNKNOWN || !absl::SimpleAtoi(words[0], &pid) || pid <= 0) {
    return Fail(kExitUsage,
                "expected a pid, and then start, stop, snapshot or status; see `prof ctl --help`");
  }
  v1::Request request;
  request.set_verb(verb);
  if (const auto path = arguments.Value("output")) {
    if (verb != v1::VERB_SNAPSHOT) return Fail(kExitUsage, "--output goes only with snapshot");
    request.set_path(std::filesystem::absolute(*path).string());
  }
  const absl::StatusOr<v1::Response> response = Ask(pid, request);
  if (!response.ok()) return Fail(response.status());
  if (response->has_error())
    return Fail(kExitUnusableInput, "process " + words[0] + ": " + response->error());
  return Print(Show(*response, StyleOf(arguments)));
}

}  // namespace

Command CtlCommand() {
  Command command;
  command.name = "ctl";
  command.summary = "Control a running process that has --control";
  command.operand_name = "PID VERB";
  command.verbs = {"start", "stop", "snapshot", "status"};
  command.operand_help = "a pid, then start, stop, snapshot or status";
  command.flags = {{"output", "FILE", "Where a snapshot goes", 'o'}, FormatFlag()};
  command.examples =
      "  prof ctl 4242 start\n"
      "  prof ctl 4242 snapshot -o incident.prof.zst\n";
  command.run = Control;
  return command;
}

}  // namespace prof
