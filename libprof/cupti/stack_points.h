#pragma once

#include <algorithm>
#include <vector>

#include "libprof/cupti/call_arguments.h"

namespace prof {

// The driver calls at which stacks are taken: launches, copies, memsets and syncs. In order.
inline const std::vector<CUpti_CallbackId>& StackPointCalls() {
  static const auto& calls = *[] {
    auto* ids = new std::vector<CUpti_CallbackId>{CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
                                                  CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize_v2,
                                                  CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize,
                                                  CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize,
                                                  CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize_ptsz,
                                                  CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch,
                                                  CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch_ptsz};
    for (const WatchedCall& call : WatchedCalls()) ids->push_back(call.id);
    std::ranges::sort(*ids);
    return ids;
  }();
  return calls;
}

inline bool IsStackPoint(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
  return domain == CUPTI_CB_DOMAIN_DRIVER_API && std::ranges::binary_search(StackPointCalls(), id);
}

}  // namespace prof
