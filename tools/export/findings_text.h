#pragma once

#include <string>

#include "tools/analysis/rules/finding.h"
#include "tools/table/render.h"

namespace prof {

// One sentence on what was judged.
std::string Headline(const Findings& findings);

// For people, prose. CSV has only the findings; JSON also has the steady state and the rules that
// were not evaluated.
std::string RenderFindings(const Findings& findings, bool simulated, const Style& style);

}  // namespace prof
