// Measures what a launch costs under each profiler, as a ratio to none in the same run.
#include <algorithm>
#include <iomanip>
#include <sstream>

#include "tests/gpu/bench.h"

namespace prof::test {
namespace {

struct Contender {
  std::string name;
  std::vector<std::string> argv;
  Variables variables;
  std::vector<double> costs_ns;
};

// The contenders take turns, so that a drift in the machine's speed touches all alike. Returns what
// the program printed.
Json Compare(Bench& bench, const std::string& label, const std::vector<std::string>& argv,
             int rounds, std::vector<Contender> others) {
  others.insert(others.begin(),
                {{"no profiler", argv, {}},
                 {"discarding CUPTI client",
                  argv,
                  {{"CUDA_INJECTION64_PATH", bench.InBundle("lib/libdiscard_client.so")}}},
                 {"libprof", argv, bench.Preload(label)}});
  Json printed;
  for (int round = 0; round < rounds; ++round) {
    for (Contender& contender : others) {
      bench.Step(label + ": " + contender.name, [&] {
        printed = Json::parse(bench.Run(contender.argv, contender.variables));
        contender.costs_ns.push_back(printed["ns_per_launch"]);
      });
    }
  }
  const auto median = [](std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  };
  for (const Contender& contender : others) {
    if (contender.costs_ns.empty() || others[0].costs_ns.empty()) continue;
    std::ostringstream figure;
    figure << std::fixed << std::setprecision(0) << median(contender.costs_ns) << " ns, "
           << std::setprecision(2) << median(contender.costs_ns) / median(others[0].costs_ns)
           << "x";
    bench.Figure(label + ": a launch with " + contender.name, figure.str());
  }
  return printed;
}

void Native(Bench& bench) {
  const Json printed =
      Compare(bench, "launch_cost", {bench.InBundle("programs/launch_cost")}, 3, {});
  bench.Equal("launch_cost: kernels", Sum(bench.Reports("launch_cost")["kernels"], "count"),
              printed.at("launches"));
}

void PyTorch(Bench& bench) {
  if (bench.Try({"python3", "-c", "import torch; assert torch.cuda.is_available()"}).status != 0) {
    bench.Skip("pytorch", "python3 has no PyTorch with CUDA");
    return;
  }
  const std::string script = bench.InBundle("programs/torch_loop.py");
  const Json printed = Compare(bench, "pytorch", {"python3", script}, 3,
                               {{"torch.profiler", {"python3", script, "--profiler"}, {}}});
  const Json reports = bench.Reports("pytorch");
  int64_t most = 0;
  for (const Json& kernel : reports["kernels"])
    most = std::max(most, kernel["count"].get<int64_t>());
  bench.Equal("pytorch: launches of the loop's kernel", most, printed.at("launches"));
  bench.Equal("pytorch: NVTX ranges", CountOf(reports["nvtx"], "burst"), printed.at("ranges"));
}

}  // namespace

void MeasureCost(Bench& bench) {
  bench.Step("launch_cost", [&] { Native(bench); });
  bench.Step("pytorch", [&] { PyTorch(bench); });
}

}  // namespace prof::test
