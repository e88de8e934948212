#include "proto/spelling.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace prof {
namespace {

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j < row.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string DidYouMean(std::string_view typed, std::span<const std::string> known) {
  size_t best = 3;
  std::string hint;
  for (const std::string& word : known) {
    const size_t distance = EditDistance(typed, word);
    if (distance >= best) continue;
    best = distance;
    hint = " (did you mean " + word + "?)";
  }
  return hint;
}

}  // namespace prof
