add_library(clsan_watch STATIC
  areas.cpp
  checksum.cpp
  known_code.cpp
  page_table.cpp
  pins.cpp
  self_check.cpp
  shadow.cpp
  shared_memory.cpp
  signals.cpp
  stepper.cpp
  threads.cpp
  until_exec.cpp)
target_link_libraries(clsan_watch PUBLIC clsan_arch clsan_base ${CMAKE_DL_LIBS})
target_include_directories(clsan_watch SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
