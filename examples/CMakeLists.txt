foreach(name graph_replay train_fixed train_slow unified_memory)
  add_cuda_program(${name} examples ${name}.cu)
endforeach()

add_cuda_program(service examples service/service.cu)
target_include_directories(service_object PRIVATE ${PROJECT_SOURCE_DIR}/libprof/include)
foreach(target service service_sim)
  target_link_libraries(${target} PRIVATE prof::prof)
endforeach()
