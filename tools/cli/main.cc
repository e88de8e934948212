#include <exception>

#include "tools/cli/command.h"
#include "tools/cli/console.h"

int main(int argc, char** argv) {
  try {
    return prof::Dispatch(
        {prof::RunCommand(), prof::InfoCommand(), prof::AnalyzeCommand(), prof::StatsCommand(),
         prof::KernelsCommand(), prof::ReportCommand(), prof::DiffCommand(), prof::QueryCommand(),
         prof::ExportCommand(), prof::DumpCommand(), prof::MetricsCommand(), prof::DoctorCommand(),
         prof::CtlCommand(), prof::CollectCommand()},
        {argv + 1, argv + argc});
  } catch (const std::exception& error) {
    return prof::Fail(prof::kExitUnusableInput, error.what());
  }
}
