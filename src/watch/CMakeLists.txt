add_library(clsan_watch STATIC
  areas.cpp
  checksum.cpp
  deputy.cpp
  detour.cpp
  page_guard.cpp
  pages.cpp
  shared_pages.cpp
  signals.cpp
  threads.cpp
  view.cpp
  watchpoints.cpp)
target_link_libraries(clsan_watch PUBLIC clsan_base ${CMAKE_DL_LIBS})
