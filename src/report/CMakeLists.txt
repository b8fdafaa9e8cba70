find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# libbacktrace and its header come with gcc, in folders of gcc's own.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
  OUTPUT_VARIABLE backtrace_library OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
cmake_path(GET backtrace_library PARENT_PATH gcc_library_dir)

add_library(clsan_report STATIC
  abort_signal.cpp
  frame_pattern.cpp
  function_name.cpp
  hash.cpp
  inbox.cpp
  kernel_frame.cpp
  last_calls.cpp
  module_symbols.cpp
  modules.cpp
  options.cpp
  outputs.cpp
  paths.cpp
  places.cpp
  python_frames.cpp
  records.cpp
  reporter.cpp
  sites.cpp
  stack_table.cpp
  stack_walk.cpp
  stacks.cpp
  suppressions.cpp
  symbolizer.cpp
  text.cpp
  user_input.cpp)
target_link_libraries(clsan_report PUBLIC clsan_settings PRIVATE ${backtrace_library})

# Headers only: these packages' CMake targets would bring in libfmt.so.
target_include_directories(clsan_report SYSTEM PRIVATE
  ${XXHASH_INCLUDE_DIR}
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>
  $<TARGET_PROPERTY:spdlog::spdlog_header_only,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(clsan_report PRIVATE FMT_HEADER_ONLY SPDLOG_FMT_EXTERNAL SPDLOG_NO_TLS XXH_INLINE_ALL)

set_source_files_properties(module_symbols.cpp PROPERTIES COMPILE_OPTIONS -idirafter${gcc_library_dir}/include)
# function_name.cpp and module_symbols.cpp say why.
target_link_options(clsan_report INTERFACE -static-libstdc++
  LINKER:--wrap=dl_iterate_phdr,--wrap=backtrace_dwarf_add,--wrap=backtrace_qsort)
# An older static libgcc calls it too, and comes later on the link line.
target_link_options(clsan_report INTERFACE LINKER:--undefined=__wrap_dl_iterate_phdr)
