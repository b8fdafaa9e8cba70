add_library(clsan_base STATIC base/footprint.cpp)
target_link_libraries(clsan_base PUBLIC clsan_settings)

add_subdirectory(model)
add_subdirectory(report)
add_subdirectory(watch)
