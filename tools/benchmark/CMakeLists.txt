# build/bin/clsan-benchmark finds the rest by relative paths, so the build folder can be copied to another machine.
function(add_workloads target name)
  add_executable(${target} main.cpp bench.cpp overhead.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE OpenCL::OpenCL Threads::Threads)
  target_compile_options(${target} PRIVATE -O2)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SKIP_BUILD_RPATH ON)
endfunction()

add_workloads(benchmark_workloads workloads kernels.cpp patterns.cpp scaling.cpp shapes.cpp soak.cpp)

execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libtsan.so OUTPUT_VARIABLE tsan_runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(IS_ABSOLUTE "${tsan_runtime}")
  add_workloads(benchmark_workloads_tsan workloads-tsan)
  target_compile_options(benchmark_workloads_tsan PRIVATE -fsanitize=thread)
  target_link_options(benchmark_workloads_tsan PRIVATE -fsanitize=thread)
  set_target_properties(benchmark_workloads_tsan PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_dependencies(benchmark_workloads benchmark_workloads_tsan)
endif()
configure_file(clsan_benchmark.py ${PROJECT_BINARY_DIR}/bin/clsan-benchmark COPYONLY)
