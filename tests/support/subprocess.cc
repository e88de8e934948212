#include "tests/support/subprocess.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <utility>

namespace prof::test {
namespace {

constexpr std::chrono::milliseconds kPoll(2);

std::vector<std::string> Environment(Variables variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const std::string name = text.substr(0, text.find('='));
    if (name.starts_with("LIBPROF_") || name.ends_with("_INJECTION64_PATH") || name == "COLUMNS")
      continue;
    variables.emplace(name, text.substr(std::min(text.size(), name.size() + 1)));
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : variables) entries.push_back(name + ("=" + value));
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

int NewCapture() {
  const int fd = memfd_create("output", MFD_CLOEXEC);
  fcntl(fd, F_SETFL, O_APPEND);
  return fd;
}

std::string Captured(int fd) { return ReadFile("/proc/self/fd/" + std::to_string(fd)); }

}  // namespace

Subprocess::Subprocess(const Invocation& invocation)
    : out_(NewCapture()),
      err_(NewCapture()),
      deadline_(std::chrono::steady_clock::now() + invocation.timeout) {
  std::vector<std::string> words = invocation.argv;
  std::vector<std::string> entries = Environment(invocation.variables);
  const std::vector<char*> argv = Pointers(words);
  const std::vector<char*> envp = Pointers(entries);
  std::array<int, 2> input{};
  if (pipe2(input.data(), O_CLOEXEC) != 0 || (pid_ = fork()) < 0) {
    throw std::runtime_error("cannot start " + words[0]);
  }
  if (pid_ == 0) {
    setpgid(0, 0);
    // A shell that started us in the background would have these ignored.
    for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGPIPE}) std::signal(signal, SIG_DFL);
    dup2(input[0], STDIN_FILENO);
    dup2(out_, STDOUT_FILENO);
    dup2(err_, STDERR_FILENO);
    const std::optional<uid_t> user = invocation.user;
    if ((invocation.folder.empty() || chdir(invocation.folder.c_str()) == 0) &&
        (!user || (setgroups(0, nullptr) == 0 && setgid(*user) == 0 && setuid(*user) == 0))) {
      execvpe(argv[0], argv.data(), envp.data());
    }
    std::perror(argv[0]);
    _exit(127);
  }
  close(input[0]);
  in_ = input[1];
}

Subprocess::~Subprocess() {
  kill(-pid_, SIGKILL);
  if (in_ >= 0) {
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }
  for (const int fd : {in_, out_, err_}) close(fd);
}

bool Subprocess::AwaitOutput(const std::string& text) const {
  while ((Captured(out_) + Captured(err_)).find(text) == std::string::npos) {
    if (std::chrono::steady_clock::now() > deadline_) return false;
    std::this_thread::sleep_for(kPoll);
  }
  return true;
}

Outcome Subprocess::Wait() {
  close(std::exchange(in_, -1));
  Outcome outcome;
  int status = 0;
  rusage usage{};
  while (wait4(pid_, &status, WNOHANG, &usage) == 0) {
    if (std::chrono::steady_clock::now() > deadline_) {
      outcome.timed_out = true;
      kill(-pid_, SIGKILL);
    }
    std::this_thread::sleep_for(kPoll);
  }
  if (WIFEXITED(status)) outcome.status = WEXITSTATUS(status);
  if (WIFSIGNALED(status)) outcome.signal = WTERMSIG(status);
  outcome.pid = pid_;
  outcome.peak_rss_bytes = usage.ru_maxrss * 1024;
  outcome.out = Captured(out_);
  outcome.err = Captured(err_);
  return outcome;
}

std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const std::filesystem::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace prof::test
