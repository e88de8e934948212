#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace prof::test {

using Variables = std::map<std::string, std::string>;

struct Invocation {
  std::vector<std::string> argv;
  // Added to ours, from which libprof's own variables are left out.
  Variables variables;
  std::filesystem::path folder;
  std::chrono::seconds timeout{120};
  std::optional<uid_t> user;
};

struct Outcome {
  // The exit status, or -1 after a signal.
  int status = -1;
  int signal = 0;
  bool timed_out = false;
  pid_t pid = 0;
  int64_t peak_rss_bytes = 0;
  std::string out;
  std::string err;
};

// A child in a process group of its own, which is killed with this object. Its stdin is a pipe.
class Subprocess {
 public:
  explicit Subprocess(const Invocation& invocation);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  pid_t pid() const { return pid_; }

  // Waits until stdout or stderr holds `text`. Returns false at the timeout.
  bool AwaitOutput(const std::string& text) const;

  // Closes stdin first.
  Outcome Wait();

 private:
  pid_t pid_ = 0;
  int in_ = -1;
  int out_ = -1;
  int err_ = -1;
  std::chrono::steady_clock::time_point deadline_;
};

inline Outcome Run(const Invocation& invocation) { return Subprocess(invocation).Wait(); }

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, const std::string& bytes);

}  // namespace prof::test
