#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "tools/text/printable.h"

namespace prof {

// Keeps keys in the order given.
using Json = nlohmann::ordered_json;

// Users' text must go through this.
inline Json JsonText(std::string_view text) { return ValidUtf8(text); }

// Null for empty text.
inline Json JsonTextOrNull(std::string_view text) { return text.empty() ? Json() : JsonText(text); }

// All ASCII, so that it is safe on a terminal. An `indent` of -1 gives one line.
inline std::string Serialize(const Json& json, int indent) {
  return json.dump(indent, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace prof
