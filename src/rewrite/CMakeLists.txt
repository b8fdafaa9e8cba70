find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(clsan_protocol STATIC protocol.cpp)
target_link_libraries(clsan_protocol PUBLIC clsan_settings)
target_include_directories(clsan_protocol SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)

# Clang's own CMake package wants every tool of LLVM installed, and these four files are all that is needed.
set(CLSAN_CLANG_PREFIX /usr/lib/llvm-16 CACHE PATH "Where Clang 16 is installed, for --kernels")
set(clang_libraries ${CLSAN_CLANG_PREFIX}/lib/libclang-cpp.so ${CLSAN_CLANG_PREFIX}/lib/libLLVM-16.so)
set(default_header_file ${CLSAN_CLANG_PREFIX}/lib/clang/16/include/opencl-c-base.h)
foreach(needed ${clang_libraries} ${default_header_file} ${CLSAN_CLANG_PREFIX}/include/clang/Tooling/Tooling.h)
  if(NOT EXISTS ${needed})
    message(STATUS "Building without --kernels: there is no ${needed}")
    return()
  endif()
endforeach()

file(READ checks.cl checks)
file(READ ${default_header_file} default_header)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checks.cl)
configure_file(embedded.cpp.in embedded.cpp @ONLY)

add_executable(clsan_rewrite
  accesses.cpp
  builtins.cpp
  edits.cpp
  main.cpp
  origins.cpp
  parsed_unit.cpp
  preprocess.cpp
  twin.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/embedded.cpp)
target_include_directories(clsan_rewrite SYSTEM PRIVATE ${CLSAN_CLANG_PREFIX}/include)
target_link_libraries(clsan_rewrite PRIVATE clsan_protocol fmt::fmt-header-only ${clang_libraries})
# Nearly all of its time is spent in Clang, whose headers are slow to optimise.
target_compile_options(clsan_rewrite PRIVATE -O1 -Wno-nonnull)
set_target_properties(clsan_rewrite PROPERTIES OUTPUT_NAME clsan-rewrite INSTALL_RPATH_USE_LINK_PATH ON
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/clsan)
