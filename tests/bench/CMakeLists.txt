add_executable(soak soak.cc)
target_compile_definitions(soak PRIVATE PROF_BUILD_FOLDER="${PROJECT_BINARY_DIR}")
target_link_libraries(soak PRIVATE prof_test_support)
