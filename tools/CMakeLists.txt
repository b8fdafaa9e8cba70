# The build tree is laid out like an installed prefix (bin, lib, share), and either can be moved.

# The python3 on PATH is often a slow shim that lacks the system's modules.
find_program(CLSAN_PYTHON python3 HINTS /usr/bin REQUIRED DOC "The interpreter of the clsan command")
execute_process(COMMAND ${CLSAN_PYTHON} -c "import sys; sys.exit(sys.version_info < (3, 10))" RESULT_VARIABLE too_old)
if(too_old)
  message(FATAL_ERROR "clsan needs Python 3.10 or later, and ${CLSAN_PYTHON} is not. Set CLSAN_PYTHON.")
endif()

find_package(nlohmann_json REQUIRED)

add_library(clsan_launch STATIC kernel_helper.cpp launch.cpp)
target_link_libraries(clsan_launch PUBLIC clsan_report)

add_library(clsan_native MODULE native.cpp)
target_link_libraries(clsan_native PRIVATE clsan_launch)
target_include_directories(clsan_native SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_options(clsan_native PRIVATE -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native.map,--gc-sections)
set_target_properties(clsan_native PROPERTIES PREFIX "" OUTPUT_NAME native
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/clsan)

add_executable(clsan_command entry.cpp head_start.cpp)
target_link_libraries(clsan_command PRIVATE clsan_launch)
target_compile_definitions(clsan_command PRIVATE CLSAN_PYTHON="${CLSAN_PYTHON}")
target_link_options(clsan_command PRIVATE -static-libstdc++ -static-libgcc)  # it starts sooner
set_target_properties(clsan_command PROPERTIES OUTPUT_NAME clsan RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

set(data_dir ${PROJECT_BINARY_DIR}/share/clsan)
set(rules_dir ${PROJECT_SOURCE_DIR}/docs/rules)
file(GLOB_RECURSE command_files CONFIGURE_DEPENDS clsan/*.py clsan/*.html clsan/*.css clsan/*.js)
file(GLOB_RECURSE rule_files CONFIGURE_DEPENDS ${rules_dir}/*.md ${rules_dir}/*.cpp ${rules_dir}/*.h)
file(CONFIGURE OUTPUT ${data_dir}/version CONTENT "${PROJECT_VERSION}\n")

# The bytecode is checked by hash, so that it stays valid when the prefix is copied.
add_custom_command(
  OUTPUT data.stamp
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${data_dir}/python ${data_dir}/pytest ${data_dir}/rules
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/clsan ${data_dir}/python/clsan
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/start.py ${data_dir}/python
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/pytest_clsan.py ${data_dir}/pytest/pytest_clsan.py
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${rules_dir} ${data_dir}/rules
  COMMAND ${CLSAN_PYTHON} -I -m compileall -q -f --invalidation-mode checked-hash -d clsan ${data_dir}/python/clsan
  COMMAND ${CMAKE_COMMAND} -E touch data.stamp
  DEPENDS start.py pytest_clsan.py ${command_files} ${rule_files}
  COMMENT "Copying the clsan command and the rule texts"
  VERBATIM)
add_custom_target(clsan_data DEPENDS data.stamp)
add_dependencies(clsan_command clsan_data clsan_native)
if(TARGET clsan_rewrite)
  add_dependencies(clsan_command clsan_rewrite)
endif()

include(${PROJECT_SOURCE_DIR}/cmake/Packaging.cmake)
