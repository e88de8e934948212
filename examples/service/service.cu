// A service that links libprof. It serves made-up requests for a while, and records them in one of
// the ways that suit a long-running process. docs/services.md walks through them.
//
//   service flight-recorder | rotate | sink | on-demand | collector SOCKET   [SECONDS]
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <nvtx3/nvtx3.hpp>
#include <optional>
#include <prof/prof.hpp>
#include <string>
#include <thread>
#include <vector>

#include "examples/check.h"

constexpr int kValues = 1 << 16;
constexpr int kBlock = 256;
constexpr int kSlowRequest = 100;

__global__ void Infer(float* values) {
  values[(blockIdx.x * blockDim.x + threadIdx.x) % kValues] += 1;
}

// A profiler's trouble is worth a line in the log, and never the service.
static void Report(const prof::Result& result) {
  if (!result) std::fprintf(stderr, "profiling: %s\n", result.message().c_str());
}

static void Serve(int request, float* values) {
  const nvtx3::scoped_range range("request");
  Infer<<<(request == kSlowRequest ? 1024 : 1) * kValues / kBlock, kBlock>>>(values);
  CHECK(cudaDeviceSynchronize());
}

static int Usage() {
  std::fputs("usage: service flight-recorder|rotate|sink|on-demand|collector SOCKET [SECONDS]\n",
             stderr);
  return 2;
}

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::string how = words.empty() ? "" : words[0];
  const size_t seconds_at = how == "collector" ? 2 : 1;
  if (words.size() < seconds_at) return Usage();
  const std::chrono::duration<double> length(
      words.size() > seconds_at ? std::atof(words[seconds_at].c_str()) : 10);

  std::atomic<size_t> shipped_bytes = 0;
  std::optional<prof::ScopedSink> sink;
  if (how == "flight-recorder") {
    Report(prof::Configure("flight-recorder", "16M"));
  } else if (how == "rotate") {
    Report(prof::Configure("rotate-time", "1s"));
    Report(prof::Configure("disk-cap", "100M"));
  } else if (how == "collector") {
    Report(prof::Configure("collector", words[1]));
  } else if (how == "sink") {
    // A real one would hand the frame to its telemetry pipeline.
    sink.emplace([&](std::string_view frame) { return (shipped_bytes += frame.size()) > 0; });
  } else if (how != "on-demand") {
    return Usage();
  }
  Report(prof::Configure("control", "true"));
  if (how != "on-demand") Report(prof::Start());

  float* values = nullptr;
  CHECK(cudaMalloc(&values, kValues * sizeof(float)));
  std::printf("serving; try `prof ctl %d status`\n", getpid());
  std::fflush(stdout);

  const auto end = std::chrono::steady_clock::now() + length;
  for (int request = 0; request <= kSlowRequest || std::chrono::steady_clock::now() < end;
       ++request) {
    Serve(request, values);
    if (how == "flight-recorder" && request == kSlowRequest) {
      std::string path;
      Report(prof::Snapshot("", &path));
      std::printf("request %d was slow; what led up to it is in %s\n", request, path.c_str());
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  CHECK(cudaFree(values));
  Report(prof::Stop());
  const prof_status status = prof::GetStatus();
  std::printf("recorded %zu events and dropped %zu\n", size_t{status.written_events},
              size_t{status.dropped_records});
  if (sink) std::printf("shipped %zu bytes\n", shipped_bytes.load());
}
