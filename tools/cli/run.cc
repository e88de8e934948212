#include <cstdlib>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "proto/options.h"
#include "tools/cli/console.h"
#include "tools/cli/stats.h"
#include "tools/launch/run_plan.h"
#include "tools/text/units.h"

namespace prof {
namespace {

constexpr int kExitCannotExecute = 126;
constexpr int kExitNoSuchCommand = 127;

// A flag, or failing that its variable. The flags are passed on through `variables`.
absl::Status ReadOptions(const Arguments& arguments, Options& options, Variables& variables) {
  for (const OptionSpec& spec : OptionSpecs()) {
    const std::string name(spec.name);
    const std::string variable = VariableName(name);
    std::optional<std::string> flag = arguments.Value(name);
    if (flag && name == "capture-range") flag = absl::StrJoin(arguments.List(name), ",");
    const char* inherited = std::getenv(variable.c_str());
    if (!flag && (inherited == nullptr || *inherited == '\0')) continue;
    if (const auto problem = ApplyOption(spec, flag ? *flag : inherited, options)) {
      return absl::InvalidArgumentError(
          absl::StrCat(flag ? "--" + name : variable, ": ", *problem));
    }
    if (flag) variables[variable] = *flag;
  }
  if (const auto conflict = FindConflict(options)) return absl::InvalidArgumentError(*conflict);
  // A program that links libprof is asked too.
  if (!options.autostart) variables[VariableName("autostart")] = "1";
  std::error_code ignored;
  const std::string socket = std::filesystem::absolute(options.collector, ignored).string();
  if (!options.collector.empty() && !ApplyOption(*FindOption("collector"), socket, options)) {
    variables[VariableName("collector")] = socket;
  }
  return absl::OkStatus();
}

void ReportTraces(const RunPlan& plan, const Options& options) {
  if (!options.collector.empty()) return;
  const std::vector<std::string> traces = plan.Traces();
  if (traces.empty()) {
    Say(options.flight_recorder_bytes != 0 ? "no trace was written: no snapshot was asked for"
        : options.autostart == false
            ? "no trace was written: recording was never started"
            : "no trace was written; a process gets one when it starts CUDA or calls NVTX");
    return;
  }
  // Only now, so that a run that fails to record does not cost the last one.
  if (options.force_overwrite) plan.RemoveEarlierTraces();
  const bool stats = options.stats;
  const std::string what = traces.size() == 1 ? traces[0] : Counted(traces.size(), "trace");
  Say(absl::StrCat("wrote ", what, stats ? "" : "; read with `prof stats " + plan.name() + "`"));
  if (stats) PrintStats({.operands = traces});
}

int Run(const Arguments& arguments) {
  Options options;
  Variables variables;
  if (const absl::Status status = ReadOptions(arguments, options, variables); !status.ok()) {
    return Fail(kExitUsage, std::string(status.message()));
  }
  const absl::StatusOr<RunPlan> plan = RunPlan::Make(options.output, arguments.operands[0]);
  if (!plan.ok()) return Fail(plan.status());
  for (const std::string& warning : plan->warnings()) Warn(warning);
  for (const auto& [name, value] : plan->variables()) variables[name] = value;

  const absl::StatusOr<int> status = RunChild(arguments.operands, variables);
  if (!status.ok()) {
    return Fail(absl::IsNotFound(status.status()) ? kExitNoSuchCommand : kExitCannotExecute,
                std::string(status.status().message()));
  }
  ReportTraces(*plan, options);
  return PassOn(*status);
}

}  // namespace

Command RunCommand() {
  Command command;
  command.name = "run";
  command.summary = "Record a command and its children";
  command.operands = Command::Operands::kCommandLine;
  command.operand_name = "CMD";
  command.operand_help = "the command to record, best given after --";
  for (const OptionSpec& spec : OptionSpecs()) {
    if (spec.help.empty()) continue;
    const bool has_letter =
        spec.name == "output" || spec.name == "trace" || spec.name == "force-overwrite";
    command.flags.push_back({std::string(spec.name), std::string(spec.value_name),
                             std::string(spec.help), has_letter ? spec.name[0] : '\0'});
  }
  command.examples =
      "  prof run --stats -- ./app\n"
      "  prof run -o traces/ --trace=cuda,nvtx --cuda-memory-usage -- python train.py\n";
  command.run = Run;
  return command;
}

}  // namespace prof
