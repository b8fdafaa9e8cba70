add_library(clsan_arch STATIC x86_64/decoder.cpp x86_64/opcodes.cpp x86_64/stepping.cpp)
target_link_libraries(clsan_arch PUBLIC clsan_settings)
