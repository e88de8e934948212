find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(simdjson REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_library(DW_LIBRARY dw REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_writer.hpp REQUIRED)

# Everything but the command line, so that tests can link it.
add_library(prof_analyzer STATIC
  analysis/busiest_kernels.cc
  analysis/diff/diff.cc
  analysis/diff/samples.cc
  analysis/durations.cc
  analysis/gpu_report.cc
  analysis/integrity.cc
  analysis/kernels/details_table.cc
  analysis/kernels/figures.cc
  analysis/kernels/kernels_table.cc
  analysis/kernels/occupancy.cc
  analysis/kernels/profiles.cc
  analysis/kernels/roofline.cc
  analysis/kernels/stalls.cc
  analysis/kernels/verdict.cc
  analysis/launch_audit.cc
  analysis/launches_report.cc
  analysis/narrowing.cc
  analysis/nvtx_report.cc
  analysis/report.cc
  analysis/rules/copy_rules.cc
  analysis/rules/custom_rules.cc
  analysis/rules/error_rules.cc
  analysis/rules/idle_ledger.cc
  analysis/rules/idle_rules.cc
  analysis/rules/kernel_rules.cc
  analysis/rules/phrases.cc
  analysis/rules/rank_rules.cc
  analysis/rules/rules.cc
  analysis/rules/sequence_rules.cc
  analysis/rules/study.cc
  analysis/rules/thresholds.cc
  analysis/summaries.cc
  analysis/sync_report.cc
  analysis/timeline/callers_report.cc
  analysis/timeline/communication.cc
  analysis/timeline/gaps_reports.cc
  analysis/timeline/gpu_paths.cc
  analysis/timeline/host_context.cc
  analysis/timeline/idle_causes.cc
  analysis/timeline/memory_report.cc
  analysis/timeline/range_reports.cc
  analysis/timeline/steady_state.cc
  analysis/timeline/steps.cc
  analysis/timeline/timeline.cc
  analysis/timeline/work_reports.cc
  export/chrome.cc
  export/findings_text.cc
  export/kernel_notes.cc
  export/message_json.cc
  export/overview.cc
  export/page.cc
  export/page_kernels.cc
  export/page_timeline.cc
  export/perfetto.cc
  export/profiles.cc
  export/record_lines.cc
  export/tracks.cc
  import/chunk_decoder.cc
  import/csv_rows.cc
  import/database.cc
  import/frame_reader.cc
  import/json_pieces.cc
  import/kineto/blocks.cc
  import/kineto/events.cc
  import/kineto/fields.cc
  import/kineto_json.cc
  import/libprof_trace.cc
  import/load.cc
  import/mapped_file.cc
  import/named_runs.cc
  import/ncu/numbers.cc
  import/ncu/sheet.cc
  import/ncu/vocabulary.cc
  import/ncu_csv.cc
  import/nsys/describe.cc
  import/nsys/export_file.cc
  import/nsys/gpu_work.cc
  import/nsys/host_work.cc
  import/nsys/nvtx.cc
  import/nsys/own_tables.cc
  import/nsys_sqlite.cc
  import/open_ranges.cc
  import/read_ahead.cc
  launch/child.cc
  launch/collector.cc
  launch/control_client.cc
  launch/diagnosis.cc
  launch/installed.cc
  launch/metric_catalogue.cc
  launch/probe.cc
  launch/run_plan.cc
  launch/runs.cc
  parallel/threads.cc
  sql/connection.cc
  sql/event_writer.cc
  sql/process_tables.cc
  sql/schema.cc
  table/render.cc
  table/text_table.cc
  text/csv.cc
  text/kernel_name.cc
  text/printable.cc
  text/short_names.cc
  text/units.cc
  trace/batch.cc
  trace/batch_builder.cc
  trace/call_roles.cc
  trace/call_stacks.cc
  trace/event_index.cc
  trace/intervals.cc
  trace/job_time.cc
  trace/labels.cc
  trace/range_names.cc
  trace/range_owners.cc
  trace/recording.cc
  trace/symbolizer.cc
  trace/trace.cc)
prof_unify(prof_analyzer)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR}/.. ${CMAKE_INSTALL_FULL_LIBDIR})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/library_folder.inc CONTENT "\"${libraries}\"\n")

file(GLOB page_files CONFIGURE_DEPENDS export/page/*)
set(page ${PROJECT_BINARY_DIR}/generated/page.inc)
add_custom_command(OUTPUT ${page}
  COMMAND ${CMAKE_COMMAND} -DPAGE=${CMAKE_CURRENT_SOURCE_DIR}/export/page/page.html -DOUT=${page}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake
  DEPENDS ${page_files} ${PROJECT_SOURCE_DIR}/cmake/embed_page.cmake)
target_sources(prof_analyzer PRIVATE ${page})
target_include_directories(prof_analyzer SYSTEM PUBLIC ${PROTOZERO_INCLUDE_DIR} ${ZSTD_INCLUDE_DIR})
target_link_libraries(prof_analyzer
  PUBLIC prof_messages Threads::Threads nlohmann_json::nlohmann_json SQLite::SQLite3 ${ZSTD_LIBRARY}
         absl::btree absl::cleanup absl::flat_hash_map absl::flat_hash_set absl::node_hash_map
         absl::statusor absl::str_format absl::strings absl::time
  PRIVATE simdjson::simdjson tomlplusplus::tomlplusplus ZLIB::ZLIB ${DW_LIBRARY})

add_executable(prof
  cli/analyze.cc
  cli/collect.cc
  cli/command.cc
  cli/console.cc
  cli/ctl.cc
  cli/diff.cc
  cli/doctor.cc
  cli/dump.cc
  cli/export.cc
  cli/info.cc
  cli/inputs.cc
  cli/kernels.cc
  cli/loaded_trace.cc
  cli/main.cc
  cli/manual.cc
  cli/metrics.cc
  cli/output_file.cc
  cli/query.cc
  cli/report.cc
  cli/run.cc
  cli/stats.cc)
prof_unify(prof)
if(NOT PROF_SANITIZE)
  target_sources(prof PRIVATE cli/allocation.cc)
endif()
target_link_libraries(prof PRIVATE prof_analyzer CLI11::CLI11)
set_target_properties(prof PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# A relocatable copy keeps the libraries it needs in lib/prof. RPATH, unlike RUNPATH, also serves
# their own dependencies.
set_target_properties(prof PROPERTIES BUILD_RPATH "$ORIGIN/../lib/prof" INSTALL_RPATH "$ORIGIN/../lib/prof")
target_link_options(prof PRIVATE LINKER:--disable-new-dtags)
