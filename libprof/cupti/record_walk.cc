#include "libprof/cupti/record_walk.h"

namespace prof {

std::optional<wire::EventKind> EventKindOf(const CUpti_Activity& record) {
  using wire::EventKind;
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      return EventKind::kKernel;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
      return EventKind::kMemcpy;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      return EventKind::kMemset;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      return EventKind::kSync;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      return EventKind::kApi;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
      return As<CUpti_ActivityMemory3>(record).memoryOperationType ==
                     CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE
                 ? EventKind::kFree
                 : EventKind::kAllocation;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
      return EventKind::kGraph;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      return EventKind::kOverhead;
    default:
      return std::nullopt;
  }
}

}  // namespace prof
