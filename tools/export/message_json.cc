#include "tools/export/message_json.h"

#include "absl/strings/escaping.h"
#include "tools/trace/labels.h"

namespace prof {

void AddFields(const google::protobuf::Message& message, std::span<const std::string> strings,
               Json& object) {
  using Field = google::protobuf::FieldDescriptor;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const Field*> fields;
  reflection.ListFields(message, &fields);
  for (const Field* field : fields) {
    if (field->is_repeated()) continue;
    const std::string name(field->name());
    if (name.ends_with("_ref")) {
      object[name.substr(0, name.size() - 4)] =
          JsonText(strings[reflection.GetUInt32(message, field)]);
    } else if (field->cpp_type() == Field::CPPTYPE_STRING) {
      const std::string bytes = reflection.GetString(message, field);
      object[name] =
          JsonText(name == "id" || name == "uuid" ? absl::BytesToHexString(bytes) : bytes);
    } else if (field->cpp_type() == Field::CPPTYPE_ENUM) {
      object[name] = Word(*reflection.GetEnum(message, field));
    } else if (field->cpp_type() == Field::CPPTYPE_BOOL) {
      object[name] = reflection.GetBool(message, field);
    } else if (field->cpp_type() == Field::CPPTYPE_UINT32) {
      object[name] = reflection.GetUInt32(message, field);
    } else if (field->cpp_type() == Field::CPPTYPE_UINT64) {
      object[name] = reflection.GetUInt64(message, field);
    } else if (field->cpp_type() == Field::CPPTYPE_INT64) {
      object[name] = reflection.GetInt64(message, field);
    }
  }
}

}  // namespace prof
