cmake_minimum_required(VERSION 3.22)
project(clsan VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A sanitizer for OpenCL host and device memory")

option(CLSAN_BUILD_TESTS "Build the tests and the benchmark" OFF)
option(CLSAN_PRECOMPILE "Precompile headers, which is faster from clean and which clang-tidy cannot read" OFF)
set(CLSAN_SANITIZE "" CACHE STRING "Sanitizers for the unit tests, as for -fsanitize=")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELWITHDEBINFO "-O2 -g1")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CLSAN_SANITIZE)
  # The check of virtual tables opens a pipe, and some tests run with no descriptor left.
  add_compile_options(-fsanitize=${CLSAN_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${CLSAN_SANITIZE})
endif()

find_package(Boost 1.74 CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
find_package(spdlog REQUIRED)

# What every part of the library is compiled with. It lives in strangers' processes, so its dependencies are private.
add_library(clsan_settings INTERFACE)
target_include_directories(clsan_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(clsan_settings INTERFACE CLSAN_VERSION="${PROJECT_VERSION}")
target_compile_options(clsan_settings INTERFACE -fvisibility=hidden -fvisibility-inlines-hidden -ftls-model=initial-exec
  -fno-plt)
target_link_libraries(clsan_settings INTERFACE Boost::headers Threads::Threads)

add_subdirectory(src)
add_subdirectory(rules)
add_subdirectory(layer)
add_subdirectory(tools)

if(CLSAN_PRECOMPILE)
  target_precompile_headers(clsan_layer PRIVATE layer/checker/checker.h)
  # The harsh driver does not see the checker, and uses some of its names.
  file(GLOB harsh_sources CONFIGURE_DEPENDS layer/driver/harsh/*.cpp)
  set_source_files_properties(${harsh_sources} DIRECTORY layer PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
endif()

# A call passes through many small functions of these. Inlined into each other, they run far fewer
# instructions.
if(NOT CLSAN_SANITIZE)
  foreach(target clsan clsan_base clsan_layer clsan_model clsan_rules clsan_watch)
    set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELWITHDEBINFO ON
                                               INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
    target_compile_options(${target} PRIVATE $<$<CONFIG:RelWithDebInfo>:-O3>
                                             $<$<CXX_COMPILER_ID:GNU>:--param=inline-unit-growth=200>)
  endforeach()
endif()

if(CLSAN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
