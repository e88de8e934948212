// soak [EVENTS]: records a flood of NVTX ranges and launches on the simulated GPU, by default 100
// million events, and checks that memory stays flat and within the bound, and that none goes
// uncounted.
#include <algorithm>
#include <cstdio>
#include <fstream>
#include <thread>

#include "tests/support/rows.h"
#include "tests/support/subprocess.h"
#include "tests/support/temp_folder.h"

namespace prof::test {
namespace {

const std::string kBuild = PROF_BUILD_FOLDER;

constexpr double kBoundMiB = 64;

// Anonymous memory only: the libraries' own pages are shared, and are not ours to bound. Returns 0
// once the process has ended.
double ResidentMiB(pid_t pid) {
  std::ifstream status("/proc/" + std::to_string(pid) + "/status");
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("RssAnon:")) return std::stod(line.substr(8)) / 1024;
  }
  return 0;
}

// Samples memory throughout. Each of the host's two threads makes `ranges` and `launches`.
std::vector<double> Flood(const TempFolder& folder, int64_t ranges, int64_t launches,
                          Variables variables) {
  variables["LD_LIBRARY_PATH"] = kBuild + "/sim";
  Subprocess host(
      {{kBuild + "/tests/bin/host", "Flood", std::to_string(ranges), std::to_string(launches)},
       variables,
       folder.path(),
       std::chrono::hours(1)});
  std::vector<double> samples;
  do {
    samples.push_back(ResidentMiB(host.pid()));
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  } while (ResidentMiB(host.pid()) > 0);
  const Outcome outcome = host.Wait();
  if (outcome.status != 0) throw std::runtime_error("the host failed: " + outcome.err);
  return samples;
}

bool Soak(int64_t events) {
  const TempFolder folder;
  // Half are ranges; a launch is a call and a kernel.
  const int64_t ranges = events / 4;
  const int64_t launches = events / 8;
  const double baseline = std::ranges::max(Flood(folder, ranges / 100, launches / 100, {}));
  const std::vector<double> samples =
      Flood(folder, ranges, launches, {{"LD_PRELOAD", kBuild + "/lib/libprof.so"}});
  const Json info =
      Json::parse(Run({{kBuild + "/bin/prof", "info", folder.path(), "--format", "json"},
                       {},
                       {},
                       std::chrono::hours(1)})
                      .out);

  std::vector<double> peaks;
  for (size_t quarter = 0; quarter < 4; ++quarter) {
    const auto at = [&](size_t i) {
      return samples.begin() + static_cast<ptrdiff_t>(samples.size() * i / 4);
    };
    peaks.push_back(*std::max_element(at(quarter), at(quarter + 1)) - baseline);
  }
  const int64_t produced = 2 * (ranges + 2 * launches + 4);
  const int64_t recorded = info["events"];
  const int64_t dropped = info["dropped_records"];
  const bool bounded = std::ranges::max(peaks) <= kBoundMiB;
  // The buffers are touched as the writer first falls behind, which can be at any time.
  const bool flat = peaks[3] <= std::max({peaks[0], peaks[1], peaks[2]}) + kBoundMiB / 16;
  const bool exact = produced == recorded + dropped;
  std::puts(Json{{"peaks_mib", peaks},
                 {"produced", produced},
                 {"recorded", recorded},
                 {"dropped", dropped},
                 {"bounded", bounded},
                 {"flat", flat},
                 {"exact", exact}}
                .dump()
                .c_str());
  return bounded && flat && exact;
}

}  // namespace
}  // namespace prof::test

int main(int argc, char** argv) {
  try {
    return prof::test::Soak(argc > 1 ? std::stoll(argv[1]) : 100'000'000) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "soak: %s\n", error.what());
    return 1;
  }
}
