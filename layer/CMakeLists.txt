# All but what replaces functions of libc and the C++ runtime, so that it can be tested under the compiler's sanitizers.
file(GLOB_RECURSE layer_sources CONFIGURE_DEPENDS *.cpp)
set(replacements entry/exports.cpp libc/allocator.cpp libc/exit.cpp libc/io.cpp libc/mappings.cpp libc/own_heap.cpp
  libc/signals.cpp)
list(TRANSFORM replacements PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
list(REMOVE_ITEM layer_sources ${replacements})
add_library(clsan_layer OBJECT ${layer_sources})
target_include_directories(clsan_layer SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clsan_layer PUBLIC clsan_protocol clsan_report clsan_rules clsan_watch)

add_library(clsan SHARED ${replacements})
target_link_libraries(clsan PRIVATE clsan_layer)

# Its own C++ runtime, so that it neither needs nor disturbs the program's. Signal handlers and driver callbacks point
# into it, so it is never unloaded.
target_link_options(clsan PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete,-z,now)
set_target_properties(clsan PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
