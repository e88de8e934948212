#include "libprof/session/print_reports.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "libprof/base/clock.h"
#include "libprof/base/error.h"
#include "libprof/base/log.h"
#include "libprof/base/platform.h"

namespace prof {
namespace {

void RunProf(std::vector<std::string> words, const std::vector<std::string>& files) {
  const std::string& trace_path = files.front();
  constexpr int64_t kWaitNs = 60 * kSecondNs;
  std::string prof = FolderOf(ObjectPath(reinterpret_cast<void*>(&PrintReports))) + "/../bin/prof";
  if (access(prof.c_str(), X_OK) != 0) prof = "prof";
  words.insert(words.end(), files.begin(), files.end());
  std::vector<char*> argv = {prof.data()};
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, prof.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    Log("cannot run prof for the reports: " + ErrnoText(error) + "; the trace is " + trace_path);
    return;
  }
  const int64_t deadline_ns = MonotonicNs() + kWaitNs;
  while (waitpid(child, nullptr, WNOHANG) == 0) {
    if (MonotonicNs() > deadline_ns) {
      kill(child, SIGKILL);
      Log("the reports took too long; run `prof " + words[0] + " " + trace_path + "`");
      return;
    }
    SleepNs(5 * kMillisecondNs);
  }
}

}  // namespace

void PrintReports(const Options& options, const std::vector<std::string>& files) {
  if (files.empty()) return;
  const CounterOptions& counters = options.counters;
  if (options.stats) RunProf({"stats"}, files);
  if (options.stats && counters.Wanted()) RunProf({"kernels"}, files);
  // `prof run` prints them itself, once for all processes.
  if (!counters.PrintsDetails() || !options.run_id.empty()) return;
  std::vector<std::string> words = {"kernels", "--details-all"};
  if (counters.csv) words.emplace_back("--format=csv");
  if (!counters.log_file.empty()) words.push_back("--log-file=" + counters.log_file);
  RunProf(std::move(words), files);
}

}  // namespace prof
