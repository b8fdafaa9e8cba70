find_package(GTest REQUIRED)
include(GoogleTest)

add_library(listed_skips OBJECT listed_skips.cpp)
target_compile_definitions(listed_skips PRIVATE SKIP_LIST="${CMAKE_CURRENT_SOURCE_DIR}/skips.txt")
target_link_libraries(listed_skips PRIVATE GTest::gtest)

# Tests that need no real driver. They also run under the compiler's sanitizers.
add_custom_target(unit_tests)
function(add_unit_tests name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LIBRARIES} listed_skips GTest::gmock GTest::gtest_main)
  add_dependencies(unit_tests ${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

add_unit_tests(arch_tests SOURCES arch/aarch64_test.cpp arch/stepping_test.cpp arch/x86_64_test.cpp
  LIBRARIES clsan_arch)
target_compile_options(arch_tests PRIVATE -O2)
add_unit_tests(base_tests SOURCES base/address_map_test.cpp base/footprint_test.cpp base/range_index_test.cpp
  LIBRARIES clsan_base)
add_unit_tests(model_tests
  SOURCES model/build_options_test.cpp model/definedness_test.cpp model/kernel_source_test.cpp model/model_test.cpp
          model/access_log_test.cpp model/handles_test.cpp model/host_copy_test.cpp model/order_test.cpp
  LIBRARIES clsan_model)
add_unit_tests(watch_tests
  SOURCES watch/decoder_test.cpp watch/faults_test.cpp watch/page_table_test.cpp watch/shadow_test.cpp
          watch/tables_test.cpp
  LIBRARIES clsan_watch)
add_subdirectory(report)
add_subdirectory(fake_driver)
add_subdirectory(layer)

if(NOT CLSAN_SANITIZE)
  add_subdirectory(programs)
  add_subdirectory(command)
endif()
