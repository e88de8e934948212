// The overheadType of an Nsight Systems export.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "proto/trace.pb.h"

namespace prof {

inline constexpr int64_t kFirstOverheadType = 2;
inline constexpr std::array kKindsByOverheadType = {
    v1::OVERHEAD_KIND_DRIVER_COMPILER,          v1::OVERHEAD_KIND_CUPTI_BUFFER_FLUSH,
    v1::OVERHEAD_KIND_CUPTI_INSTRUMENTATION,    v1::OVERHEAD_KIND_CUPTI_RESOURCE,
    v1::OVERHEAD_KIND_MODULE_LOADING,           v1::OVERHEAD_KIND_LAZY_FUNCTION_LOADING,
    v1::OVERHEAD_KIND_COMMAND_BUFFER_FULL,      v1::OVERHEAD_KIND_CUPTI_BUFFER_REQUEST,
    v1::OVERHEAD_KIND_CUPTI_UNIFIED_MEMORY_INIT};

// 0 for a kind that has none.
inline int64_t OverheadTypeOf(v1::OverheadKind kind) {
  const auto* found = std::ranges::find(kKindsByOverheadType, kind);
  return found == kKindsByOverheadType.end()
             ? 0
             : kFirstOverheadType + (found - kKindsByOverheadType.begin());
}

}  // namespace prof
