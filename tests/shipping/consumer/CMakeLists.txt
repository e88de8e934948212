cmake_minimum_required(VERSION 3.22)
project(consumer C)

if(PROF_URL)
  include(FetchContent)
  FetchContent_Declare(libprof GIT_REPOSITORY ${PROF_URL} GIT_TAG ${PROF_TAG})
  FetchContent_MakeAvailable(libprof)
else()
  find_package(prof 0.1 REQUIRED)
endif()

add_executable(consumer consumer.c)
target_link_libraries(consumer PRIVATE prof::prof)
