#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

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
inline const std::string kProf = kBuild + "/bin/prof";
inline const std::string kLibrary = kBuild + "/lib/libprof.so";
inline const std::string kHost = kBuild + "/tests/bin/host";
inline const std::string kLinkedHost = kBuild + "/tests/bin/linked_host";

// Where `./dev test` puts NVIDIA's other releases.
inline const std::string kNvidia = kSource + "/.deps/nvidia";
inline constexpr const char* kNoNvidia = "`./dev test` fetches this library from conda-forge";

// From LIBPROF_RECORDINGS, or beside the checkout.
std::filesystem::path RecordingsFolder();

Words Lines(const std::string& text);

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

  // The names of the folder's traces, in order.
  Words Traces() const;

  TempFolder folder_;

 private:
  std::string JsonOutput(const std::string& command, const std::string& input) const;
};

}  // namespace prof::test
