#include "libprof/session/print_stats.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "libprof/base/clock.h"
#include "libprof/base/error.h"
#include "libprof/base/log.h"
#include "libprof/base/platform.h"

namespace prof {

void PrintStats(std::vector<std::string> files) {
  if (files.empty()) return;
  const std::string& trace_path = files.front();
  constexpr int64_t kWaitNs = 60 * kSecondNs;
  std::string prof = FolderOf(ObjectPath(reinterpret_cast<void*>(&PrintStats))) + "/../bin/prof";
  if (access(prof.c_str(), X_OK) != 0) prof = "prof";
  std::string verb = "stats";
  std::vector<char*> argv = {prof.data(), verb.data()};
  for (std::string& file : files) argv.push_back(file.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, prof.c_str(), &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    Log("LIBPROF_STATS cannot run prof: " + ErrnoText(error) + "; the trace is " + trace_path);
    return;
  }
  const int64_t deadline_ns = MonotonicNs() + kWaitNs;
  while (waitpid(child, nullptr, WNOHANG) == 0) {
    if (MonotonicNs() > deadline_ns) {
      kill(child, SIGKILL);
      Log("the reports took too long; run `prof stats " + trace_path + "`");
      return;
    }
    SleepNs(5 * kMillisecondNs);
  }
}

}  // namespace prof
