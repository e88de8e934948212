#pragma once

#include <span>
#include <string>

#include "proto/trace.pb.h"
#include "tools/text/json.h"

namespace prof {

// Adds the fields that a message of trace.proto has, by their names. Enums become words, ids become
// hex, and `name_ref` becomes `name`, looked up in `strings`.
void AddFields(const google::protobuf::Message& message, std::span<const std::string> strings,
               Json& object);

inline Json FieldsOf(const google::protobuf::Message& message) {
  Json object = Json::object();
  AddFields(message, {}, object);
  return object;
}

}  // namespace prof
