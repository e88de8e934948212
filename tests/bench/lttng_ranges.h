// LTTng-UST tracepoints that hold what an NVTX push and pop do. LTTng includes this several times.
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tests/bench/lttng_ranges.h"

#if !defined(PROF_LTTNG_RANGES_H_) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define PROF_LTTNG_RANGES_H_

#include <lttng/tracepoint.h>

// NOLINTBEGIN: the code is LTTng's.
LTTNG_UST_TRACEPOINT_EVENT(bench, push, LTTNG_UST_TP_ARGS(const char*, name),
                           LTTNG_UST_TP_FIELDS(lttng_ust_field_string(name, name)))
LTTNG_UST_TRACEPOINT_EVENT(bench, pop, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())
// NOLINTEND

#endif

#include <lttng/tracepoint-event.h>
