// This process's Session, and its life from loading through fork to exit.
#pragma once

#include "libprof/session/session.h"

namespace prof {

// Makes the session on first use, and a new one on first use after a fork.
Session& CurrentSession();

// Starts recording, if this process records without being asked and has not yet started.
Session& SessionInUse();

// Stops recording at exit before the objects that exist now are destroyed, as a sink may use them.
void StopAtExit();

// For the NVTX hooks.
NvtxSource* CurrentNvtxSource() noexcept;
NvtxNames& ProcessNvtxNames();

}  // namespace prof
