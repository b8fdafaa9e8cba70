add_library(clsan SHARED
  driver/call.cpp
  calls/contexts_and_queues.cpp
  calls/events.cpp
  calls/image_formats.cpp
  calls/kernels.cpp
  calls/maps.cpp
  calls/memory_creation.cpp
  calls/memory_objects.cpp
  calls/ordering.cpp
  calls/programs.cpp
  calls/svm.cpp
  calls/transfers.cpp
  calls/waits.cpp
  checker/checker.cpp
  command/enqueue.cpp
  entry/entry.cpp
  extensions/command_buffers.cpp
  extensions/lookup.cpp
  extensions/semaphores.cpp
  watching/faults.cpp
  command/hangs.cpp
  command/landing.cpp
  libc/heap.cpp
  libc/host_events.cpp
  libc/io.cpp
  libc/mappings.cpp
  libc/signals.cpp
  entry/loader_layer.cpp
  entry/preload.cpp
  entry/process.cpp
  command/request.cpp
  libc/small_objects.cpp
  watching/commands.cpp
  watching/equipment.cpp
  watching/map_watcher.cpp
  watching/memory.cpp
  watching/routes.cpp
  watching/source_guards.cpp
  watching/storage_watcher.cpp
  watching/touches.cpp
  watching/transfer_watcher.cpp)
target_include_directories(clsan SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clsan PRIVATE clsan_report clsan_rules clsan_watch)

# Its own C++ runtime, so that it neither needs nor disturbs the program's. Signal handlers and driver callbacks point
# into it, so it is never unloaded.
target_link_options(clsan PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete,-z,now)
set_target_properties(clsan PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
