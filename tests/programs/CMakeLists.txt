# Real programs on real drivers, run under clsan by pytest. README.md explains them.

# The sanitizers are for the unit tests: these programs load a library that replaces the same libc functions.
if(CLSAN_SANITIZE)
  return()
endif()

add_compile_definitions(CL_TARGET_OPENCL_VERSION=300 CL_USE_DEPRECATED_OPENCL_1_1_APIS CL_USE_DEPRECATED_OPENCL_1_2_APIS)
add_subdirectory(${PROJECT_SOURCE_DIR}/tools/benchmark ${PROJECT_BINARY_DIR}/benchmark)

# Unoptimised, so that each wrong access stays where it was written.
add_compile_options(-O0 -g1)
include_directories(. SYSTEM ${OpenCL_INCLUDE_DIRS})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(test_programs)

# kind is EXECUTABLE, MODULE or SHARED.
function(add_test_program kind name)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" LINK)
  if(kind STREQUAL EXECUTABLE)
    add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  else()
    add_library(${name} ${kind} ${arg_UNPARSED_ARGUMENTS})
  endif()
  target_link_libraries(${name} PRIVATE ${arg_LINK} ${CMAKE_DL_LIBS})
  add_dependencies(test_programs ${name})
endfunction()

file(GLOB examples CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/docs/rules ${PROJECT_SOURCE_DIR}/docs/rules/*/*.cpp)
foreach(example IN LISTS examples)
  string(REGEX REPLACE "(.*)/(.*)\\.cpp" "\\1-\\2" name ${example})
  add_test_program(EXECUTABLE ${name} ${PROJECT_SOURCE_DIR}/docs/rules/${example} LINK OpenCL::OpenCL)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY examples)
endforeach()

add_library(program_support STATIC support/command_buffer.cpp support/device.cpp support/host_memory.cpp
                                   support/kernels.cpp support/workout.cpp)
target_link_libraries(program_support PUBLIC OpenCL::OpenCL Threads::Threads)

file(GLOB scenario_sources CONFIGURE_DEPENDS scenarios/*.cpp)
add_test_program(EXECUTABLE scenarios support/scenario.cpp ${scenario_sources} LINK program_support)

file(GLOB generator_sources CONFIGURE_DEPENDS generator/*.cpp)
add_test_program(EXECUTABLE random_programs ${generator_sources} LINK OpenCL::OpenCL Threads::Threads)
target_compile_options(random_programs PRIVATE -O1)
add_dependencies(test_programs fake_icd)

add_test_program(EXECUTABLE kernel_launcher random_kernels/launcher.cpp LINK program_support)

add_library(counted_calls OBJECT loaders/counted_calls.cpp)
add_test_program(EXECUTABLE linked loaders/linked.cpp LINK counted_calls OpenCL::OpenCL)
add_test_program(MODULE plugin loaders/linked.cpp LINK counted_calls OpenCL::OpenCL)
add_test_program(EXECUTABLE dlopened loaders/dlopened.cpp LINK counted_calls)
add_test_program(EXECUTABLE layer_host loaders/layer_host.cpp LINK counted_calls)
add_test_program(EXECUTABLE plugin_host loaders/plugin_host.cpp)
foreach(layer announcing_layer extending_layer small_device_layer)
  add_test_program(MODULE ${layer} loaders/${layer}.cpp loaders/layer_info.cpp)
endforeach()
add_test_program(MODULE announcing_preload loaders/announcing_preload.cpp)
add_test_program(MODULE old_kernel loaders/old_kernel.cpp)
add_test_program(SHARED layerless_loader loaders/layerless_loader.cpp LINK Boost::headers)
target_compile_definitions(layerless_loader PRIVATE CL_USE_DEPRECATED_OPENCL_2_2_APIS)
set_target_properties(layerless_loader PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY layerless)
target_link_options(layerless_loader PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/loaders/layerless_loader.map)
# Else a loader outside the system's folders would be pinned by a run path, and the tests could not swap it.
set_target_properties(linked plugin PROPERTIES SKIP_BUILD_RPATH ON)

add_test_program(MODULE java_natives runtimes/java_natives.cpp LINK program_support)
add_test_program(EXECUTABLE address_sanitized runtimes/address_sanitized.cpp LINK program_support -fsanitize=address)
target_compile_options(address_sanitized PRIVATE -fsanitize=address)

function(add_pytest name file)
  add_test(NAME programs.${name} COMMAND ${CLSAN_PYTHON} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${ARGN})
  set_tests_properties(programs.${name} PROPERTIES LABELS programs TIMEOUT 1200
                                                   ENVIRONMENT CLSAN_BUILD_DIR=${PROJECT_BINARY_DIR})
endfunction()

foreach(driver pocl rusticl)
  foreach(shard 1 2 3)
    add_pytest(scenarios.${driver}.${shard} test_scenarios.py --driver ${driver} --shard ${shard}/3)
  endforeach()
  foreach(topic examples kernel_runs random_kernels random_programs)
    add_pytest(${topic}.${driver} test_${topic}.py --driver ${driver})
  endforeach()
endforeach()
add_pytest(harsh.pocl test_harsh.py)
add_pytest(harsh.rusticl test_harsh.py --driver rusticl -k "not correct_scenario")
add_pytest(random_programs.fake test_random_programs.py --driver fake --random-batches 12)
foreach(topic ways_in runtimes options hangs harness details)
  add_pytest(${topic} test_${topic}.py)
endforeach()
