# build/bin/clsan-benchmark finds the rest by relative paths, so the build folder can be copied to another machine.
add_executable(benchmark_workloads main.cpp bench.cpp overhead.cpp scaling.cpp soak.cpp)
target_link_libraries(benchmark_workloads PRIVATE OpenCL::OpenCL Threads::Threads)
set_target_properties(benchmark_workloads PROPERTIES OUTPUT_NAME workloads SKIP_BUILD_RPATH ON)
configure_file(clsan_benchmark.py ${PROJECT_BINARY_DIR}/bin/clsan-benchmark COPYONLY)
