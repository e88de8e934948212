add_executable(soak soak.cc)
target_compile_definitions(soak PRIVATE PROF_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
target_compile_options(soak PRIVATE -O0)
target_link_libraries(soak PRIVATE prof_test_support)

add_executable(tile tile.cc)
target_link_libraries(tile PRIVATE prof_analyzer prof_recorder)

add_executable(writer_speed writer_speed.cc)
target_link_libraries(writer_speed PRIVATE sim_replay prof_recorder)

add_executable(nvtx_cost nvtx_cost.cc)
target_include_directories(nvtx_cost PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(nvtx_cost PRIVATE prof_cuda_headers ${CMAKE_DL_LIBS})
find_library(LTTNG_UST_LIBRARY lttng-ust)
if(LTTNG_UST_LIBRARY)
  target_compile_definitions(nvtx_cost PRIVATE PROF_HAS_LTTNG)
  target_link_libraries(nvtx_cost PRIVATE ${LTTNG_UST_LIBRARY})
endif()

add_custom_target(benchmarks DEPENDS discard_client host launch_cost_sim nvtx_cost prof prof_library
  replay sim_cudart sim_cupti soak tile writer_speed)
