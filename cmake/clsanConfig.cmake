# find_package(clsan) gives the imported executable clsan::clsan, the path CLSAN_LIBRARY, and:
#
#   clsan_add_test(NAME <name> COMMAND <target or program> [<argument>...]
#                  [WORKING_DIRECTORY <dir>] [FAIL_ON error|warning|never] [SUPPRESSIONS <file>...]
#                  [WRAPPERS <glob>...] [BASELINE <file>] [REQUIRE_DEVICE <text>] [REQUIRE_COMMANDS] [ALLOW_NO_OPENCL]
#                  [RUN_FLAGS <flag of clsan run>...])
#
# It is add_test, under `clsan run`. The test's latest logs are kept below CLSAN_LOG_DIR, for `clsan report`.

get_filename_component(CLSAN_LIBRARY "${CMAKE_CURRENT_LIST_DIR}/../../libclsan.so" ABSOLUTE)
set(CLSAN_LOG_DIR "${CMAKE_BINARY_DIR}/clsan-logs" CACHE PATH "Where the tests from clsan_add_test keep their logs")

if(NOT TARGET clsan::clsan)
  add_executable(clsan::clsan IMPORTED)
  set_target_properties(clsan::clsan PROPERTIES IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/../../../bin/clsan")
endif()

function(clsan_add_test)
  cmake_parse_arguments(PARSE_ARGV 0 arg "ALLOW_NO_OPENCL;REQUIRE_COMMANDS"
                        "NAME;WORKING_DIRECTORY;FAIL_ON;BASELINE;REQUIRE_DEVICE"
                        "COMMAND;SUPPRESSIONS;WRAPPERS;RUN_FLAGS")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "clsan_add_test: unexpected arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  if(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    message(FATAL_ERROR "clsan_add_test needs NAME and COMMAND")
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()

  # The hash keeps apart tests whose names differ only in punctuation or folder.
  string(MAKE_C_IDENTIFIER "${arg_NAME}" folder)
  string(SUBSTRING "${folder}" 0 100 folder)
  string(SHA1 hash "${CMAKE_CURRENT_BINARY_DIR}/${arg_NAME}")
  string(SUBSTRING "${hash}" 0 8 hash)
  set(log_dir "${CLSAN_LOG_DIR}/${folder}-${hash}")

  set(flags "--log-dir=${log_dir}" ${arg_RUN_FLAGS})
  if(arg_ALLOW_NO_OPENCL)
    list(APPEND flags --allow-no-opencl)
  endif()
  if(arg_REQUIRE_COMMANDS)
    list(APPEND flags --require-commands)
  endif()
  if(DEFINED arg_FAIL_ON)
    list(APPEND flags "--fail-on=${arg_FAIL_ON}")
  endif()
  if(DEFINED arg_REQUIRE_DEVICE)
    list(APPEND flags "--require-device=${arg_REQUIRE_DEVICE}")
  endif()
  if(DEFINED arg_BASELINE)
    get_filename_component(file "${arg_BASELINE}" ABSOLUTE)
    list(APPEND flags "--baseline=${file}")
  endif()
  foreach(glob IN LISTS arg_WRAPPERS)
    list(APPEND flags "--wrapper=${glob}")
  endforeach()
  foreach(file IN LISTS arg_SUPPRESSIONS)
    get_filename_component(file "${file}" ABSOLUTE)
    list(APPEND flags "--suppressions=${file}")
  endforeach()

  # Changing the list itself would split arguments that hold a semicolon.
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()

  # The label is set here so that the test's ENVIRONMENT property stays the user's.
  set(prepare [[rm -f -- "$1"/*.jsonl && export CLSAN_LABEL="$2" && shift 2 && exec "$@"]])
  add_test(NAME "${arg_NAME}"
           COMMAND sh -c "${prepare}" sh "${log_dir}" "${arg_NAME}" $<TARGET_FILE:clsan::clsan> run ${flags}
                   -- ${arg_COMMAND}
           WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}")
endfunction()
