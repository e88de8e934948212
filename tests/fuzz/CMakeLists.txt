# Always compiled, so that it is always linted.
add_library(reader_fuzzer_object OBJECT reader_fuzzer.cc)
target_link_libraries(reader_fuzzer_object PUBLIC prof_analyzer)

if(PROF_SANITIZE MATCHES address)
  target_compile_options(prof_analyzer PRIVATE -fsanitize=fuzzer-no-link)
  add_executable(reader_fuzzer)
  target_link_libraries(reader_fuzzer PRIVATE reader_fuzzer_object)
  target_link_options(reader_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
