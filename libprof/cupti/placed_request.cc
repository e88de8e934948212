#include "libprof/cupti/placed_request.h"

namespace prof {

PlacedRequest PlacedRequest::Of(const CuptiApi& api, const GpuRequest& request,
                                bool per_thread_stream, const CUpti_CallbackData& call) {
  PlacedRequest placed{request, call.correlationId, call.contextUid};
  uint32_t id = 0;
  if (api.cuptiGetDeviceId(call.context, &id) == CUPTI_SUCCESS) placed.device = id;
  if (api.cuptiGetStreamIdEx(call.context, request.stream, per_thread_stream ? 1 : 0, &id) ==
      CUPTI_SUCCESS) {
    placed.stream = id;
  }
  return placed;
}

Shape PlacedRequest::ToShape(std::string_view name, ChunkEncoder& chunk) const {
  using Field = wire::Shape;
  Shape shape;
  shape.SetUnlessZero(Field::kContext, context).SetUnlessZero(Field::kDirection, request.direction);
  if (device) shape.Set(Field::kDevice, *device);
  if (stream) shape.Set(Field::kStream, *stream);
  if (!name.empty()) shape.Set(Field::kNameRef, chunk.Ref(name));
  if (request.kind == wire::EventKind::kKernelRequest) {
    shape.Set(Field::kGridX, request.grid[0])
        .Set(Field::kGridY, request.grid[1])
        .Set(Field::kGridZ, request.grid[2])
        .Set(Field::kBlockX, request.block[0])
        .Set(Field::kBlockY, request.block[1])
        .Set(Field::kBlockZ, request.block[2])
        .Set(Field::kDynamicSharedBytes, request.shared_bytes);
  }
  return shape;
}

}  // namespace prof
