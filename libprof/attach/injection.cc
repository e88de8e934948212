// The entry points that the CUDA driver and NVTX look for.
#include "libprof/attach/process.h"
#include "libprof/base/guard.h"
#include "libprof/host/nvtx_hooks.h"
#include "prof/prof.h"

// Called inside cuInit. Failure is ours alone, so the driver is always told 1.
extern "C" PROF_API int InitializeInjection() {
  prof::Guarded([] { prof::SessionInUse().OnDriver(/*is_up=*/false); });
  return 1;
}

// Called at the first NVTX call from each shared object.
extern "C" PROF_API int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_export_table) {
  static constexpr prof::NvtxOwner kOwner{prof::CurrentNvtxSource, prof::ProcessNvtxNames};
  bool installed = false;
  prof::Guarded([&] {
    prof::SessionInUse();
    installed = prof::InstallNvtxHooks(get_export_table, kOwner);
  });
  return installed ? 1 : 0;
}
