#include "absl/strings/str_format.h"
#include "tools/cli/console.h"
#include "tools/launch/diagnosis.h"
#include "tools/table/text_table.h"
#include "tools/text/printable.h"

namespace prof {
namespace {

constexpr size_t kIndent = 20;

int Doctor(const Arguments& arguments) {
  const Style style = StyleOf(arguments);
  Table table{"checks", "", {{"check"}, {"status"}, {"detail"}, {"remedy"}}};
  std::string text;
  const auto line = [&](const std::string& status, const std::string& check,
                        const std::string& words) {
    text +=
        Wrap(absl::StrFormat("%-9s%-11s%s", status, check, Printable(words)), style.width, kIndent);
  };
  for (const Checkup& checkup : Diagnose()) {
    table.rows.push_back(
        {checkup.check, checkup.status, checkup.detail, TextOrUnknown(checkup.remedy)});
    line(checkup.status, checkup.check, checkup.detail);
    if (!checkup.remedy.empty()) line("", "  remedy", checkup.remedy);
  }
  return Print(style.format == Format::kTable ? text : Render({&table, 1}, style));
}

}  // namespace

Command DoctorCommand() {
  Command command;
  command.name = "doctor";
  command.summary = "Say what can be recorded on this machine, and how to fix the rest";
  command.operands = Command::Operands::kNone;
  command.flags = {FormatFlag()};
  command.examples = "  prof doctor\n";
  command.run = Doctor;
  return command;
}

}  // namespace prof
