#include "tools/analysis/report.h"

#include <array>

namespace prof {

MakeReport MakeApiReport, MakeGpuReport, MakeKernelsReport, MakeMemcpyReport, MakeMemsetReport,
    MakeNvtxReport, MakeSyncReport;

std::span<const ReportSpec> ReportSpecs() {
  static constexpr auto kSpecs = std::to_array<ReportSpec>({
      {"gpu", "GPU use", MakeGpuReport},
      {"kernels", "Kernels", MakeKernelsReport},
      {"api", "CUDA calls", MakeApiReport},
      {"memcpy", "Copies", MakeMemcpyReport},
      {"memset", "Memsets", MakeMemsetReport},
      {"sync", "Synchronisation", MakeSyncReport},
      {"nvtx", "NVTX ranges", MakeNvtxReport},
  });
  return kSpecs;
}

}  // namespace prof
