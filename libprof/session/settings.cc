#include "libprof/session/settings.h"

#include <algorithm>

#include "proto/spelling.h"

namespace prof {

Settings ReadSettings(const std::vector<std::string>& variables) {
  std::vector<std::string> names;
  for (const OptionSpec& spec : OptionSpecs()) names.push_back(VariableName(spec.name));

  Settings settings;
  for (const std::string& variable : variables) {
    const size_t equals = variable.find('=');
    if (!variable.starts_with(kVariablePrefix) || equals == std::string::npos) continue;
    const std::string name = variable.substr(0, equals);
    const std::string value = variable.substr(equals + 1);
    // LIBPROF_RECORDINGS belongs to the test suite.
    if (value.empty() || name == kLinkedVariable || name == "LIBPROF_RECORDINGS") continue;
    const auto known = std::find(names.begin(), names.end(), name);
    if (known == names.end()) {
      settings.complaints.push_back("ignoring unknown variable " +
                                    (name + DidYouMean(name, names)));
    } else if (const auto problem =
                   ApplyOption(OptionSpecs()[known - names.begin()], value, settings.options)) {
      settings.complaints.push_back("ignoring " + name + (": " + *problem));
    }
  }
  return settings;
}

}  // namespace prof
