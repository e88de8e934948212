#include "proto/options.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace prof {
namespace {

constexpr uint64_t kMinBufferBytes = uint64_t{8} << 20;
constexpr uint64_t kMaxBufferBytes = uint64_t{64} << 30;

// Not toupper(), which follows the host's locale.
std::string Upper(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

std::optional<uint64_t> ParseSize(std::string_view text) {
  uint64_t number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc()) return std::nullopt;
  const std::string unit = Upper({rest, end});
  if (unit.empty() || unit == "B") return number;
  int shift = 0;
  for (const std::string prefix : {"K", "M", "G", "T"}) {
    shift += 10;
    if (unit != prefix && unit != prefix + "B" && unit != prefix + "IB") continue;
    if (number > UINT64_MAX >> shift) return std::nullopt;
    return number << shift;
  }
  return std::nullopt;
}

template <auto kField>
bool SetSwitch(std::string_view value, Options& options) {
  const std::optional<bool> on = ParseSwitch(value);
  if (on) options.*kField = *on;
  return on.has_value();
}

template <auto kField>
bool SetText(std::string_view value, Options& options) {
  options.*kField = value;
  return true;
}

bool SetOutput(std::string_view value, Options& options) {
  for (size_t i = value.find('%'); i != std::string_view::npos; i = value.find('%', i + 2)) {
    if (value.find_first_of("phrn%", i + 1) != i + 1) return false;
  }
  options.output = value;
  return true;
}

bool SetTrace(std::string_view value, Options& options) {
  bool cuda = false;
  bool nvtx = false;
  for (size_t start = 0; start <= value.size();) {
    const size_t end = std::min(value.find(',', start), value.size());
    const std::string source = Upper(value.substr(start, end - start));
    if (source != "CUDA" && source != "NVTX") return false;
    (source == "CUDA" ? cuda : nvtx) = true;
    start = end + 1;
  }
  options.trace_cuda = cuda;
  options.trace_nvtx = nvtx;
  return true;
}

bool SetGraphTrace(std::string_view value, Options& options) {
  if (value != "node" && value != "graph") return false;
  options.whole_graphs = value == "graph";
  return true;
}

bool SetBufferSize(std::string_view value, Options& options) {
  const std::optional<uint64_t> bytes = ParseSize(value);
  if (!bytes || *bytes < kMinBufferBytes || *bytes > kMaxBufferBytes) return false;
  options.buffer_bytes = *bytes;
  return true;
}

constexpr std::string_view kSwitch = "true or false";

constexpr auto kSpecs = std::to_array<OptionSpec>({
    {"output", "NAME", "Write NAME.PID.prof.zst for each process; DIR/ writes into a folder",
     "a path in which % is followed by p, h, r, n or %", SetOutput},
    {"trace", "LIST", "What to record (default cuda,nvtx)", "cuda, nvtx or cuda,nvtx", SetTrace},
    {"stats", "", "Print the reports when the program ends", kSwitch, SetSwitch<&Options::stats>},
    {"force-overwrite", "", "Remove earlier traces of the same name", kSwitch,
     SetSwitch<&Options::force_overwrite>},
    {"cuda-memory-usage", "", "Also record allocations and frees", kSwitch,
     SetSwitch<&Options::cuda_memory_usage>},
    {"cuda-graph-trace", "node|graph", "Record each node of a graph (default), or whole launches",
     "node or graph", SetGraphTrace},
    {"buffer-size", "SIZE", "Bound on libprof's memory in each process (default 64M)",
     "a size from 8M to 64G", SetBufferSize},
    {"cupti", "PATH", "The libcupti to use, or its folder", "a path", SetText<&Options::cupti>},
    {"autostart", "", "", kSwitch, SetSwitch<&Options::autostart>},
    {"run-id", "ID", "", "text", SetText<&Options::run_id>},
});

}  // namespace

std::span<const OptionSpec> OptionSpecs() { return kSpecs; }

const OptionSpec* FindOption(std::string_view name) {
  for (const OptionSpec& spec : kSpecs) {
    if (spec.name == name) return &spec;
  }
  return nullptr;
}

std::string VariableName(std::string_view option) {
  std::string name = std::string(kVariablePrefix) + Upper(option);
  std::replace(name.begin(), name.end(), '-', '_');
  return name;
}

std::optional<std::string> ApplyOption(const OptionSpec& spec, std::string_view value,
                                       Options& options) {
  if (spec.parse(value, options)) return std::nullopt;
  return "expected " + std::string(spec.expected) + ", not '" + std::string(value) + "'";
}

std::optional<bool> ParseSwitch(std::string_view text) {
  const std::string word = Upper(text);
  if (word == "1" || word == "TRUE" || word == "YES" || word == "ON") return true;
  if (word == "0" || word == "FALSE" || word == "NO" || word == "OFF") return false;
  return std::nullopt;
}

}  // namespace prof
