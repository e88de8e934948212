set(generated ${PROJECT_BINARY_DIR}/generated/proto)
file(MAKE_DIRECTORY ${generated})

add_custom_command(
  OUTPUT ${generated}/trace_wire.h
  COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/trace.proto
          -DOUTPUT=${generated}/trace_wire.h -P ${PROJECT_SOURCE_DIR}/cmake/wire_header.cmake
  DEPENDS trace.proto ${PROJECT_SOURCE_DIR}/cmake/wire_header.cmake)
add_custom_command(
  OUTPUT ${generated}/trace.pb.cc ${generated}/trace.pb.h
  COMMAND protobuf::protoc --cpp_out=${generated} -I${CMAKE_CURRENT_SOURCE_DIR} trace.proto
  DEPENDS trace.proto)

# All that libprof.so and prof have in common.
add_library(prof_shared_definitions STATIC options.cc spelling.cc ${generated}/trace_wire.h)
target_include_directories(prof_shared_definitions PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(prof_shared_definitions SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(prof_shared_definitions PUBLIC PROF_VERSION="${PROJECT_VERSION}")

add_library(prof_messages STATIC ${generated}/trace.pb.cc)
target_compile_options(prof_messages PRIVATE -w)
target_link_libraries(prof_messages PUBLIC prof_shared_definitions protobuf::libprotobuf)
