find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(ZSTD_STATIC_LIBRARY libzstd.a REQUIRED)

# Everything but the entry points, so that unit tests can link it.
add_library(prof_recorder STATIC
  base/descriptor.cc
  base/environment.cc
  base/error.cc
  base/identity.cc
  base/log.cc
  base/platform.cc
  base/quiet_write.cc
  base/worker.cc
  counters/counter_access.cc
  counters/counter_log.cc
  counters/errands.cc
  counters/launch_filter.cc
  counters/launch_gate.cc
  counters/launch_profiler.cc
  counters/launch_reader.cc
  counters/metric_library.cc
  counters/metric_plan.cc
  counters/range_reading.cc
  counters/replay_store.cc
  cupti/activity_buffers.cc
  cupti/activity_kinds.cc
  cupti/call_arguments.cc
  cupti/clock_map.cc
  cupti/cuda_tracer.cc
  cupti/cupti_api.cc
  cupti/cupti_search.cc
  cupti/device_ranges.cc
  cupti/driver.cc
  cupti/placed_request.cc
  cupti/record_decoder.cc
  cupti/record_walk.cc
  cupti/request_log.cc
  cupti/resource_records.cc
  cupti/subscription.cc
  host/module_map.cc
  host/nvtx_attributes.cc
  host/nvtx_hooks.cc
  host/nvtx_names.cc
  host/nvtx_source.cc
  host/nvtx_thread.cc
  host/os_call_log.cc
  host/python_frames.cc
  host/range_matcher.cc
  host/stack_log.cc
  record/buffer_chain.cc
  record/buffer_pool.cc
  record/chunk_encoder.cc
  record/chunk_writer.cc
  record/dictionary.cc
  record/event.cc
  record/file_sink.cc
  record/logbook.cc
  record/output_path.cc
  record/ring_sink.cc
  record/socket_sink.cc
  record/trace_file.cc
  record/writer_thread.cc
  session/capture_gate.cc
  session/control_server.cc
  session/cuda_link.cc
  session/destination.cc
  session/print_reports.cc
  session/session.cc
  session/settings.cc)
prof_unify(prof_recorder)
target_include_directories(prof_recorder SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_include_directories(prof_recorder SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_compile_definitions(prof_recorder PUBLIC NVTX_NO_IMPL)
target_compile_options(prof_recorder PRIVATE -fno-plt)
target_link_libraries(prof_recorder
  PUBLIC prof_shared_definitions prof_cuda_headers
  PRIVATE ${ZSTD_STATIC_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})

add_library(prof_library SHARED
  attach/c_api.cc
  attach/injection.cc
  attach/injection_variables.cc
  attach/process.cc)
prof_unify(prof_library)
add_library(prof::prof ALIAS prof_library)
set_target_properties(prof_library PROPERTIES
  OUTPUT_NAME prof
  EXPORT_NAME prof
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(prof_library PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(prof_library PRIVATE prof_recorder)
# The host has its own libstdc++ and zstd, of any version. nodelete: our threads and CUPTI's
# callbacks outlive a dlclose(). now: lazy binding would take the loader's lock at any moment.
target_link_options(prof_library PRIVATE
  -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:--gc-sections,--as-needed,-z,nodelete,-z,now ${no_undefined})

add_library(prof_osrt SHARED osrt/interposers.cc)
target_include_directories(prof_osrt PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(prof_osrt PRIVATE ${CMAKE_DL_LIBS})
target_link_options(prof_osrt PRIVATE LINKER:--as-needed,-z,nodelete,-z,now ${no_undefined})
set_target_properties(prof_osrt PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_link_options(prof_osrt PRIVATE
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/osrt/exports.map)
endif()
add_dependencies(prof_library prof_osrt)

add_executable(prof-probe probe/machine.cc probe/main.cc probe/metrics.cc)
prof_unify(prof-probe)
target_link_libraries(prof-probe PRIVATE prof_recorder)
target_link_options(prof-probe PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections)
set_target_properties(prof-probe PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
