#include "tests/e2e/fixture.h"

#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <thread>

namespace prof::test {

std::filesystem::path RecordingsFolder() {
  const char* chosen = std::getenv("LIBPROF_RECORDINGS");
  return std::filesystem::path(kSource) / (chosen == nullptr ? "../shared/recordings" : chosen);
}

Words Lines(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

bool Eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(30);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

Words InMountNamespace(const std::string& setup, const Words& argv) {
  Words words = {"unshare", geteuid() == 0 ? "-m" : "-rm", "sh",
                 "-ec",     setup + "\nexec \"$@\"",       "sh"};
  words.insert(words.end(), argv.begin(), argv.end());
  return words;
}

bool CanMount() {
  return Run({InMountNamespace("mount -t tmpfs none /run", {"true"})}).status == 0;
}

void EndToEnd::StageForRealDriver(const Words& files, Invocation& invocation) const {
  namespace fs = std::filesystem;
  fs::create_directory(folder_ / "driver");
  fs::copy_file(kRealDriver, folder_ / "driver/libcuda.so.1");
  for (const std::string& file : files) fs::copy_file(file, folder_ / fs::path(file).filename());
  fs::permissions(folder_.path(), fs::perms::all);
  for (const auto& entry : fs::recursive_directory_iterator(folder_.path()))
    fs::permissions(entry, fs::perms::all);
  if (geteuid() == 0) invocation.user = 65534;
}

Invocation EndToEnd::Command(const Words& argv, Variables variables) const {
  variables.emplace("LD_LIBRARY_PATH", kRecorderBuild + "/sim:" + kRecorderBuild + "/tests/lib");
  variables.emplace("PYTHONDONTWRITEBYTECODE", "1");
  return {argv, variables, folder_.path()};
}

Invocation EndToEnd::Preloaded(const Words& argv, Variables variables) const {
  variables.emplace("LD_PRELOAD", kLibrary);
  return Command(argv, variables);
}

Outcome EndToEnd::Exec(const Words& argv, const Variables& variables) const {
  return test::Run(Command(argv, variables));
}

Outcome EndToEnd::Prof(Words arguments, const Variables& variables) const {
  // These use the library and the helper beside prof, which must be built as the programs are.
  const bool records = !arguments.empty() && (arguments[0] == "run" || arguments[0] == "metrics");
  arguments.insert(arguments.begin(), records ? kRecorderBuild + "/bin/prof" : kProf);
  return Exec(arguments, variables);
}

Outcome EndToEnd::Record(const Words& argv, const Variables& variables) const {
  Outcome outcome = test::Run(Preloaded(argv, variables));
  EXPECT_EQ(outcome.status, 0) << "signal " << outcome.signal << "\n" << outcome.err;
  return outcome;
}

std::string EndToEnd::JsonOutput(const std::string& command, const std::string& input) const {
  const Outcome outcome = Prof({command, input, "--format", "json"});
  if (outcome.status != 0) throw std::runtime_error("prof " + command + " failed: " + outcome.err);
  return outcome.out;
}

Json EndToEnd::Info(const std::string& input) const {
  return Json::parse(JsonOutput("info", input));
}

Json EndToEnd::Stats(const std::string& input) const {
  return Json::parse(JsonOutput("stats", input));
}

Json EndToEnd::Dump(const std::string& kind, const std::string& input) const {
  Json records = Json::array();
  for (const std::string& line : Lines(JsonOutput("dump", input))) {
    Json record = Json::parse(line);
    if (record["kind"] == kind) records.push_back(std::move(record));
  }
  return records;
}

Words EndToEnd::Traces() const {
  Words names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path())) {
    const std::string name = entry.path().filename();
    if (name.ends_with(".prof.zst")) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace prof::test
