# Stands in for libclsan.so.
add_library(report_probe MODULE probe.cpp)
target_link_libraries(report_probe PRIVATE clsan_report)

add_library(report_plugin MODULE plugin.cpp)
add_library(report_stripped_plugin MODULE plugin.cpp)
target_link_options(report_stripped_plugin PRIVATE -s)
set_target_properties(report_probe report_plugin report_stripped_plugin PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_unit_tests(report_tests SOURCES
  names_test.cpp
  options_test.cpp
  places_test.cpp
  reporter_test.cpp
  stacks_test.cpp
  suppressions_test.cpp
  LIBRARIES clsan_report ${CMAKE_DL_LIBS})
target_compile_options(report_tests PRIVATE -O2 -g1 -fomit-frame-pointer -fno-optimize-sibling-calls)
target_compile_definitions(report_tests PRIVATE
  OPTIONS_PAGE="${PROJECT_SOURCE_DIR}/docs/options.md"
  PROBE="$<TARGET_FILE:report_probe>"
  PLUGIN="$<TARGET_FILE:report_plugin>"
  STRIPPED_PLUGIN="$<TARGET_FILE:report_stripped_plugin>")
add_dependencies(report_tests report_probe report_plugin report_stripped_plugin)
foreach(module report_probe report_plugin report_stripped_plugin)
  target_compile_options(${module} PRIVATE -g1 -fno-optimize-sibling-calls)
endforeach()

# An ordinary interpreter cannot load a sanitized module, and a sanitizer has its own malloc.
if(NOT CLSAN_SANITIZE)
  target_sources(report_tests PRIVATE python_test.cpp no_malloc_test.cpp)
endif()
