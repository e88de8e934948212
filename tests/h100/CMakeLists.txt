add_executable(h100_tests fixtures_test.cc)
target_compile_options(h100_tests PRIVATE -O0)
target_compile_definitions(h100_tests PRIVATE
  PROF_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}" PROF_CUPTI_LIBRARY="${CUPTI_LIBRARY}")
target_link_libraries(h100_tests PRIVATE prof_analyzer prof_recorder GTest::gtest_main)
gtest_discover_tests(h100_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)
