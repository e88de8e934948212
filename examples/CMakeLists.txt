foreach(name graph_replay train_fixed train_slow unified_memory)
  add_cuda_program(${name} examples ${name}.cu)
endforeach()
