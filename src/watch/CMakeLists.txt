add_library(clsan_watch STATIC
  areas.cpp
  checksum.cpp
  page_table.cpp
  pins.cpp
  self_check.cpp
  shadow.cpp
  shared_memory.cpp
  signals.cpp
  threads.cpp
  watchpoints.cpp)
target_link_libraries(clsan_watch PUBLIC clsan_base ${CMAKE_DL_LIBS})
