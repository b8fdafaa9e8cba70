find_package(GTest REQUIRED)
include(GoogleTest)

add_subdirectory(report)
add_subdirectory(programs)
add_subdirectory(command)
