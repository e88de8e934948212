#pragma once

#include <string>
#include <vector>

namespace prof {

// Runs `prof stats` on a finished trace, with its output on stderr: stdout is the host's. It looks
// for `prof` in the bin folder beside this library's, then on PATH.
void PrintStats(std::vector<std::string> files);

}  // namespace prof
