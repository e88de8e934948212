// The functions that NVTX calls in place of its no-ops.
#pragma once

#include <nvtx3/nvToolsExt.h>

#include "libprof/host/nvtx_names.h"
#include "libprof/host/nvtx_source.h"

namespace prof {

// What the hooks need from above. Both are called from any thread, and must be cheap.
struct NvtxOwner {
  // Null while there is nowhere to record.
  NvtxSource* (*source)();
  NvtxNames& (*names)();
};

// Fills one module's function tables: NVTX has a copy in each shared object that uses it.
bool InstallNvtxHooks(NvtxGetExportTableFunc_t get_export_table, const NvtxOwner& owner);

// In a forked child, lets go of the log that the forking thread had in the parent.
void ForgetNvtxThreadAfterFork();

}  // namespace prof
