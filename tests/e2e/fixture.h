#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "tests/support/rows.h"
#include "tests/support/subprocess.h"
#include "tests/support/temp_folder.h"

namespace prof::test {

using Words = std::vector<std::string>;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ::testing::SizeIs;

inline const std::string kBuild = PROF_BUILD_FOLDER;
inline const std::string kSource = PROF_SOURCE_FOLDER;

// The same tests also run on a sanitizer's build of the recording side, or of prof.
inline std::string BuildNamedBy(const char* variable) {
  const char* folder = std::getenv(variable);
  return folder == nullptr ? kBuild : folder;
}
inline const std::string kRecorderBuild = BuildNamedBy("PROF_TEST_RECORDER_BUILD");
inline const std::string kProf = BuildNamedBy("PROF_TEST_ANALYZER_BUILD") + "/bin/prof";
inline const std::string kLibrary = kRecorderBuild + "/lib/libprof.so";
inline const std::string kHost = kRecorderBuild + "/tests/bin/host";
inline const std::string kLinkedHost = kRecorderBuild + "/tests/bin/linked_host";

// Where `./dev test` puts NVIDIA's other releases.
inline const std::string kNvidia = kSource + "/.deps/nvidia";
inline const std::string kRealDriver = kNvidia + "/driver/cuda-compat/libcuda.so.1";
inline constexpr const char* kNoNvidia = "`./dev test` fetches this library from conda-forge";

// From LIBPROF_RECORDINGS, or beside the checkout.
std::filesystem::path RecordingsFolder();

Words Lines(const std::string& text);

// Polls for up to half a minute.
bool Eventually(const std::function<bool()>& holds);

// Wraps a command so that it runs after `setup`, a shell script, in a mount namespace of its own.
Words InMountNamespace(const std::string& setup, const Words& argv);
bool CanMount();

// Runs programs in a folder of its own, with the simulated GPU in reach.
class EndToEnd : public ::testing::Test {
 protected:
  Invocation Command(const Words& argv, Variables variables = {}) const;
  Invocation Preloaded(const Words& argv, Variables variables = {}) const;
  Outcome Exec(const Words& argv, const Variables& variables = {}) const;
  Outcome Prof(Words arguments, const Variables& variables = {}) const;

  // Runs a program under LD_PRELOAD, and expects it to succeed.
  Outcome Record(const Words& argv, const Variables& variables = {}) const;

  // What `prof` prints as JSON, by default for every trace in the folder.
  Json Info(const std::string& input = ".") const;
  Json Stats(const std::string& input = ".") const;
  Json Dump(const std::string& kind, const std::string& input = ".") const;

  // Copies the real driver and other files here, and makes `invocation` run as a user other than
  // root, for whom the driver would create device nodes.
  void StageForRealDriver(const Words& files, Invocation& invocation) const;

  // The names of the folder's traces, in order.
  Words Traces() const;

  TempFolder folder_;

 private:
  std::string JsonOutput(const std::string& command, const std::string& input) const;
};

}  // namespace prof::test
