find_package(fmt REQUIRED)

add_library(clsan_rules STATIC
  call_failed.cpp
  command_race.cpp
  findings.cpp
  host_extent.cpp
  host_lifetime.cpp
  host_ptr_contents.cpp
  host_ptr_overlap.cpp
  in_place.cpp
  kernel_arguments.cpp
  kernel_faults.cpp
  lifetimes.cpp
  map_access.cpp
  map_state.cpp
  pending_transfers.cpp
  portability.cpp
  rules.cpp
  speed.cpp
  svm.cpp
  synchronisation.cpp
  unwritten.cpp
)
target_link_libraries(clsan_rules PUBLIC clsan_model fmt::fmt-header-only)
