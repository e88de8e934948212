add_executable(unit_tests
  buffers_test.cc
  clocks_test.cc
  figures_test.cc
  launch_audit_test.cc
  long_lists_test.cc
  nsys_test.cc
  occupancy_test.cc
  reader_test.cc
  reports_test.cc
  round_trip_test.cc
  rules_test.cc
  scene.cc
  text_test.cc
  timeline_test.cc
  trace_builder.cc)
prof_unify(unit_tests)
target_compile_options(unit_tests PRIVATE -O1)
target_link_libraries(unit_tests PRIVATE
  prof_analyzer prof_recorder prof_test_support GTest::gmock GTest::gtest_main)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES LABELS unit)
