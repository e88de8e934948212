#include "tools/cli/kernels.h"

#include "tools/analysis/integrity.h"
#include "tools/analysis/kernels/tables.h"
#include "tools/cli/console.h"
#include "tools/cli/inputs.h"
#include "tools/export/kernel_notes.h"

namespace prof {

int PrintKernels(const Arguments& arguments) {
  ProfileCollector collector;
  const absl::StatusOr<Recording> recording =
      LoadAndWarn(arguments, [&](const Batch& batch) { collector.Add(batch); });
  if (!recording.ok()) return Fail(recording.status());
  for (const std::string& gap : CounterGaps(*recording)) Warn(gap);
  const Profiles profiles = collector.Finish(*recording);

  const bool details = arguments.IsOn("details-all");
  Table table = details ? DetailsTable(profiles, *recording) : KernelsTable(profiles);
  if (IsSimulated(*recording)) table.title += ", on the Simulated GPU";
  const std::optional<std::string> file = arguments.Value("log-file");
  Style style = StyleOf(arguments);
  style.terminal &= !file;
  std::string text = Render({&table, 1}, style);
  if (style.format == Format::kTable && table.rows.empty()) {
    text = details ? "No launch was profiled.\n" : "No kernel was recorded.\n";
  } else if (style.format == Format::kTable && !details) {
    text += KernelNotes(profiles, style.width);
  }
  return file ? Save(*file, text, *recording) : Print(text);
}

Command KernelsCommand() {
  Command command =
      ReaderCommand("kernels", "Judge each kernel: occupancy, counters and roofline",
                    {FormatFlag(),
                     {"details-all", "", "Print each metric of each profiled launch instead"},
                     {"log-file", "FILE", "Write to a file"}});
  command.examples =
      "  prof run --sol -o train -- python train.py && prof kernels train\n"
      "  prof kernels ncu-export.csv --format csv\n";
  command.run = PrintKernels;
  return command;
}

}  // namespace prof
