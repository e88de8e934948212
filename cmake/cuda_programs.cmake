# add_cuda_program(NAME FOLDER SOURCE): builds FOLDER/NAME with nvcc's default, the static runtime,
# for a real GPU; and FOLDER/sim/NAME with the shared runtime, which the simulated GPU can replace.
if(NOT CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE} CACHE FILEPATH "")
endif()
if(NOT CMAKE_CUDA_ARCHITECTURES)
  # PTX for Turing runs on everything that CUDA 13 supports.
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual 80-real 90-real)
endif()
enable_language(CUDA)

function(add_cuda_program name folder source)
  add_library(${name}_object OBJECT ${source})
  set_target_properties(${name}_object PROPERTIES CUDA_STANDARD 17)
  target_include_directories(${name}_object PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name}_object PRIVATE -Xcompiler=-Wall,-Wextra,-g
    "$<$<BOOL:${PROF_WARNINGS_AS_ERRORS}>:--Werror=all-warnings;-Xcompiler=-Werror>")

  add_executable(${name} $<TARGET_OBJECTS:${name}_object>)
  add_executable(${name}_sim $<TARGET_OBJECTS:${name}_object>)
  set_target_properties(${name} ${name}_sim PROPERTIES
    OUTPUT_NAME ${name} LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  set_target_properties(${name}_sim PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}/sim)
  target_link_libraries(${name} PRIVATE CUDA::cudart_static Threads::Threads ${CMAKE_DL_LIBS})
  # Against NVIDIA's library, so that nothing in the program knows of the simulation.
  target_link_libraries(${name}_sim PRIVATE CUDA::cudart Threads::Threads ${CMAKE_DL_LIBS})
endfunction()
