#pragma once

#include <optional>
#include <string_view>

#include "libprof/cupti/call_arguments.h"
#include "libprof/cupti/cupti_api.h"
#include "libprof/record/chunk_encoder.h"

namespace prof {

// A request, with where it was made. Trivially copyable.
struct PlacedRequest {
  // Call inside the request's callback.
  static PlacedRequest Of(const CuptiApi& api, const GpuRequest& request, bool per_thread_stream,
                          const CUpti_CallbackData& call);

  // `name` is a kernel's, or empty.
  Shape ToShape(std::string_view name, ChunkEncoder& chunk) const;

  GpuRequest request;
  uint32_t correlation_id = 0;
  uint32_t context = 0;
  std::optional<uint32_t> device;
  std::optional<uint32_t> stream;
};

}  // namespace prof
