// The manual page and the shells' completions, made from the commands' own descriptions.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/cli/command.h"

namespace prof {

std::string ManualPage(const std::vector<Command>& commands);

// For bash, zsh or fish.
std::optional<std::string> Completions(const std::vector<Command>& commands,
                                       const std::string& shell);

}  // namespace prof
