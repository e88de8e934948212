#pragma once

#include <cstdlib>
#include <optional>

#include "libprof/cupti/cupti_api.h"
#include "libprof/record/buffer_pool.h"
#include "libprof/record/losses.h"

namespace prof {

template <typename Record>
const Record& As(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

// The kind of event that a record becomes, or nothing if it describes a resource.
std::optional<wire::EventKind> EventKindOf(const CUpti_Activity& record);

// Calls `visit` for each record of a buffer that CUPTI has returned. A buffer is walked only once,
// because this frees what its records own.
template <typename Visit>
void WalkRecords(const CuptiApi& api, const Buffer& buffer, Losses& losses, Visit visit) {
  const size_t valid_bytes = buffer.used;
  if (valid_bytes == 0) return;
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = api.cuptiActivityGetNextRecord(reinterpret_cast<uint8_t*>(buffer.data),
                                                  valid_bytes, &record)) == CUPTI_SUCCESS) {
    visit(*record);
    if (record->kind == CUPTI_ACTIVITY_KIND_OVERHEAD && api.version >= kCupti12_4) {
      std::free(As<CUpti_ActivityOverhead3>(*record).overheadData);
    }
  }
  if (result != CUPTI_ERROR_MAX_LIMIT_REACHED) {
    losses.Add(wire::EventKind::kUnknown, wire::LossCause::kUnreadable);
  }
}

}  // namespace prof
