/* libprof's C API, for programs that link it. Linking alone records nothing.
 *
 * Every function is thread-safe and waits for a bounded time. None may be called from a signal
 * handler or a CUDA callback. */
#ifndef PROF_PROF_H_
#define PROF_PROF_H_

#define PROF_API __attribute__((visibility("default")))

/* Rises when something is added. Nothing is changed or removed. */
#define PROF_API_VERSION 1

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C. */

typedef enum prof_result {
  PROF_OK = 0,
  PROF_ERROR_INVALID_ARGUMENT = 1,
  PROF_ERROR_WRONG_STATE = 2,
  /* The trace cannot be written. */
  PROF_ERROR_OUTPUT = 3,
  /* The request stands, and is carried out when the output recovers. */
  PROF_ERROR_TIMEOUT = 4,
  PROF_ERROR_SYSTEM = 5
} prof_result;

/* The PROF_API_VERSION of the library in use. */
PROF_API unsigned prof_api_version(void);

/* Sets an option by its `prof run` name, as in prof_configure("output",
 * "/tmp/service.%p.prof.zst"), over any LIBPROF_* variable. Only while stopped; the next start
 * begins a new trace. */
PROF_API prof_result prof_configure(const char* name, const char* value);

/* Starts recording, before or after CUDA has started. After a stop it adds to the same trace. Does
 * nothing if recording already. If CUPTI is unusable, NVTX is still recorded and stderr says why.
 */
PROF_API prof_result prof_start(void);

/* Writes what has finished so far. Synchronise first to include running GPU work. */
PROF_API prof_result prof_flush(void);

/* Stops recording and leaves the trace complete. Does nothing if stopped. Exit does this too. */
PROF_API prof_result prof_stop(void);

/* Describes this thread's latest failure, until its next one. Never null. */
PROF_API const char* prof_last_error(void);

/* NOLINTEND(modernize-*,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* PROF_PROF_H_ */
