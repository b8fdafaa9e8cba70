# All but what replaces functions of libc and the C++ runtime, so that it can be tested under the compiler's sanitizers.
add_library(clsan_layer OBJECT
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
  calls/system_svm.cpp
  calls/transfers.cpp
  calls/waits.cpp
  checker/checker.cpp
  command/enqueue.cpp
  command/hangs.cpp
  command/holds.cpp
  command/request.cpp
  driver/call.cpp
  driver/owned.cpp
  driver/private_event.cpp
  entry/entry.cpp
  entry/loader_layer.cpp
  entry/preload.cpp
  entry/process.cpp
  extensions/command_buffers.cpp
  extensions/lookup.cpp
  extensions/semaphores.cpp
  kernels/arguments.cpp
  kernels/build.cpp
  kernels/cache.cpp
  kernels/device.cpp
  kernels/faults.cpp
  kernels/helper.cpp
  kernels/launch.cpp
  kernels/launches.cpp
  kernels/preprocessing.cpp
  kernels/program_builds.cpp
  kernels/shadow.cpp
  kernels/shadow_bytes.cpp
  kernels/traces.cpp
  kernels/twin.cpp
  libc/allocation_sites.cpp
  libc/heap.cpp
  libc/host_events.cpp
  libc/next.cpp
  watching/commands.cpp
  watching/copied_sources.cpp
  watching/deliveries.cpp
  watching/faults.cpp
  watching/frames.cpp
  watching/maps.cpp
  watching/memory.cpp
  watching/polled_results.cpp
  watching/resources.cpp
  watching/slack.cpp
  watching/storages.cpp
  watching/touches.cpp
  watching/transfers.cpp
  watching/views.cpp)
target_include_directories(clsan_layer SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_link_libraries(clsan_layer PUBLIC clsan_protocol clsan_report clsan_rules clsan_watch)

add_library(clsan SHARED
  entry/exports.cpp
  libc/allocator.cpp
  libc/exit.cpp
  libc/io.cpp
  libc/mappings.cpp
  libc/own_heap.cpp
  libc/signals.cpp)
target_link_libraries(clsan PRIVATE clsan_layer)

# Its own C++ runtime, so that it neither needs nor disturbs the program's. Signal handlers and driver callbacks point
# into it, so it is never unloaded.
target_link_options(clsan PRIVATE -static-libstdc++ -static-libgcc
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map,--exclude-libs=ALL,--gc-sections,-z,defs,-z,nodelete,-z,now)
set_target_properties(clsan PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/entry/exports.map)
