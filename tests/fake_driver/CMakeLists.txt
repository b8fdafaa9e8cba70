# README.md explains this driver.
add_library(fake_driver STATIC dispatch.cpp events.cpp kernels.cpp maps.cpp memory_objects.cpp platform.cpp queues.cpp
                               regions.cpp scheduler.cpp script.cpp transfers.cpp)
target_include_directories(fake_driver PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fake_driver SYSTEM PUBLIC ${OpenCL_INCLUDE_DIRS})
target_compile_options(fake_driver PRIVATE -fvisibility=hidden)
target_link_libraries(fake_driver PUBLIC Threads::Threads)

# Its threads never end, so it is never unloaded.
add_library(fake_icd MODULE icd.cpp)
target_link_libraries(fake_icd PRIVATE fake_driver)
target_link_options(fake_icd PRIVATE LINKER:-z,nodelete)
set_target_properties(fake_icd PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GENERATE OUTPUT fake.icd CONTENT "$<TARGET_FILE:fake_icd>\n")
