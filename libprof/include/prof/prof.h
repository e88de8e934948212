/* libprof's C API, for programs that link it. Linking alone records nothing.
 *
 * Every function is thread-safe and waits for a bounded time. None may be called from a signal
 * handler or a CUDA callback. */
#ifndef PROF_PROF_H_
#define PROF_PROF_H_

#include <stddef.h>
#include <stdint.h>

#define PROF_API __attribute__((visibility("default")))

/* Rises when something is added. Nothing is changed or removed. */
#define PROF_API_VERSION 1

#define PROF_MAX_PATH 4096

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
  /* A stop still stands, and is carried out when the output recovers. */
  PROF_ERROR_TIMEOUT = 4,
  PROF_ERROR_SYSTEM = 5
} prof_result;

typedef enum prof_state {
  PROF_STOPPED = 0,
  /* Started, but before the delay has passed or outside the capture ranges. */
  PROF_WAITING = 1,
  PROF_RECORDING = 2
} prof_state;

/* Of the current or latest trace. Later versions add fields only at the end. */
typedef struct prof_status {
  /* Set this to sizeof(prof_status). It comes back as the number of bytes filled in. */
  size_t struct_size;
  prof_state state;
  /* GPU work is not being timed, for mode_reason. */
  int api_only;
  uint64_t written_events;
  uint64_t written_bytes;
  uint64_t dropped_records;
  char mode_reason[512];
  char first_error[512];
  /* The trace's path, or a description of where else it goes. */
  char output[PROF_MAX_PATH];
} prof_status;

/* Takes one frame, and returns 0; any other value counts its events as lost. The frames, joined in
 * order, are a trace file. It is called on libprof's thread, one frame at a time, and may call only
 * prof_get_status() here. While it blocks, events wait in memory and then are counted as lost. */
typedef int (*prof_sink)(void* user_data, const void* frame, size_t bytes);

/* The PROF_API_VERSION of the library in use. */
PROF_API unsigned prof_api_version(void);

/* Sets an option by its `prof run` name, as in prof_configure("output",
 * "/tmp/service.%p.prof.zst"), over any LIBPROF_* variable. Only while stopped; the next start
 * begins a new trace. "control" can be set at any time, and takes effect at once. */
PROF_API prof_result prof_configure(const char* name, const char* value);

/* Sends traces to `sink` in place of any other destination, or no longer if it is null. Only while
 * stopped. Once this succeeds, the previous sink is never called again. Recording stops at exit
 * before objects older than the first call are destroyed. A forked child does not use the sink. */
PROF_API prof_result prof_set_sink(prof_sink sink, void* user_data);

/* Starts recording, before or after CUDA has started. After a stop it adds to the same trace,
 * unless that file has been moved or removed. Does
 * nothing if recording already, and ends the wait if waiting. If CUPTI is unusable, NVTX is still
 * recorded and stderr says why.
 */
PROF_API prof_result prof_start(void);

/* Writes what has finished so far. Synchronise first to include running GPU work. */
PROF_API prof_result prof_flush(void);

/* Writes what the flight recorder holds to a new file, also after a stop. With a null or empty
 * `path` it is named after the "output" option. A name that is taken is varied; `written`, unless
 * null, gets the one used, cut to fit: PROF_MAX_PATH always suffices. */
PROF_API prof_result prof_snapshot(const char* path, char* written, size_t written_size);

PROF_API prof_result prof_get_status(prof_status* status);

/* Stops recording, switches CUPTI's activity off and leaves the trace complete. Does nothing if
 * stopped. Exit does this too. */
PROF_API prof_result prof_stop(void);

/* Describes this thread's latest failure, until its next one. Never null. */
PROF_API const char* prof_last_error(void);

/* NOLINTEND(modernize-*,readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif /* PROF_PROF_H_ */
