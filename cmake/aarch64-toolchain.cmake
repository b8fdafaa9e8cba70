# Cross-builds for AArch64 with Debian's g++-aarch64-linux-gnu, against the libraries that tools/aarch64-root unpacks
# into the folder `root` of the build folder, or into CLSAN_AARCH64_ROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(CLSAN_AARCH64_ROOT ${CMAKE_BINARY_DIR}/root CACHE PATH "Where Debian's arm64 packages are unpacked")
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES CLSAN_AARCH64_ROOT)
set(CMAKE_SYSROOT ${CLSAN_AARCH64_ROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind INCLUDE LIBRARY PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${CLSAN_AARCH64_ROOT})

# Signed return addresses and landing pads, as newer distributions build everything.
set(CMAKE_CXX_FLAGS_INIT -mbranch-protection=standard)
set(CLSAN_CLANG_PREFIX ${CLSAN_AARCH64_ROOT}/usr/lib/llvm-16 CACHE PATH "Where Clang 16 is installed, for --kernels")
