# The files for AArch64 are empty on other processors, so that the linters can read them anywhere.
add_library(clsan_arch STATIC aarch64/decoder.cpp aarch64/execution.cpp aarch64/machine.cpp aarch64/out_of_line.cpp
                              aarch64/registers.cpp aarch64/stepping.cpp)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  target_sources(clsan_arch PRIVATE x86_64/arithmetic.cpp x86_64/decoder.cpp x86_64/emulation.cpp x86_64/encoding.cpp
                                    x86_64/opcodes.cpp x86_64/stepping.cpp)
endif()
target_link_libraries(clsan_arch PUBLIC clsan_settings)
