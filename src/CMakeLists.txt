add_library(clsan_base STATIC base/budgets.cpp base/footprint.cpp base/range_counts.cpp)
target_link_libraries(clsan_base PUBLIC clsan_settings)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

add_subdirectory(arch)
add_subdirectory(model)
add_subdirectory(report)
add_subdirectory(rewrite)
add_subdirectory(watch)
