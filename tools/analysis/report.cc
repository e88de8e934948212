#include "tools/analysis/report.h"

#include <array>

namespace prof {

MakeReport MakeApiReport, MakeGpuReport, MakeGraphsReport, MakeKernelsReport, MakeLaunchesReport,
    MakeMemcpyReport, MakeMemsetReport, MakeNvtxReport, MakeSyncReport;

std::span<const ReportSpec> ReportSpecs() {
  static constexpr auto kSpecs = std::to_array<ReportSpec>({
      {"gpu", "GPU use", MakeGpuReport},
      {"kernels", "Kernels", MakeKernelsReport},
      {"graphs", "Graphs recorded whole, without their kernels", MakeGraphsReport},
      {"launches", "Launches", MakeLaunchesReport},
      {"api", "CUDA calls", MakeApiReport},
      {"memcpy", "Copies", MakeMemcpyReport},
      {"memset", "Memsets", MakeMemsetReport},
      {"sync", "Synchronisation", MakeSyncReport},
      {"nvtx", "NVTX ranges", MakeNvtxReport},
  });
  return kSpecs;
}

}  // namespace prof
