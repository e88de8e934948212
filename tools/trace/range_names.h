#pragma once

#include <span>
#include <string>
#include <vector>

namespace prof {

// Returns each name's group. Names that differ only in counters share one, in which the numbers
// that vary read "#": "IO 190" and "IO 200" give "IO #". A name with no kin stays as it is.
//
// A number that touches a letter, as in "conv1" or "fp16", is taken for part of the name, unless it
// has more than eight values. The names must be distinct.
std::vector<std::string> GroupRangeNames(std::span<const std::string> names);

}  // namespace prof
