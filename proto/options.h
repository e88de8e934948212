// The recording options. One table serves `prof run --NAME`, LIBPROF_NAME and prof_configure().
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace prof {

inline constexpr std::string_view kVariablePrefix = "LIBPROF_";
inline constexpr const char* kCudaInjectionVariable = "CUDA_INJECTION64_PATH";
inline constexpr const char* kNvtxInjectionVariable = "NVTX_INJECTION64_PATH";

struct Options {
  std::string output;
  bool trace_cuda = true;
  bool trace_nvtx = true;
  bool stats = false;
  bool force_overwrite = false;
  bool cuda_memory_usage = false;
  bool whole_graphs = false;
  uint64_t buffer_bytes = uint64_t{64} << 20;
  std::string cupti;
  std::optional<bool> autostart;
  std::string run_id;
};

struct OptionSpec {
  std::string_view name;
  // How help shows the value. Empty for a switch, which may be given bare.
  std::string_view value_name;
  // Empty for an option that `prof run` sets itself.
  std::string_view help;
  // Completes "expected ..." in an error.
  std::string_view expected;
  // Leaves `options` alone and returns false for a bad value.
  bool (*parse)(std::string_view value, Options& options);
};

std::span<const OptionSpec> OptionSpecs();

// Returns null for an unknown name.
const OptionSpec* FindOption(std::string_view name);

// "force-overwrite" gives "LIBPROF_FORCE_OVERWRITE".
std::string VariableName(std::string_view option);

// Returns what is wrong with `value`, or nothing once it is applied.
std::optional<std::string> ApplyOption(const OptionSpec& spec, std::string_view value,
                                       Options& options);

// Accepts true/false, 1/0, yes/no and on/off, in any case.
std::optional<bool> ParseSwitch(std::string_view text);

}  // namespace prof
