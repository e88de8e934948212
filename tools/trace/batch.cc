#include "tools/trace/batch.h"

namespace prof {

std::span<const google::protobuf::FieldDescriptor* const> RefFields() {
  static const auto kFields = [] {
    std::vector<const google::protobuf::FieldDescriptor*> fields;
    const google::protobuf::Descriptor& shape = *v1::Shape::descriptor();
    for (int i = 0; i < shape.field_count(); ++i) {
      if (std::string(shape.field(i)->name()).ends_with("_ref")) fields.push_back(shape.field(i));
    }
    return fields;
  }();
  return kFields;
}

}  // namespace prof
