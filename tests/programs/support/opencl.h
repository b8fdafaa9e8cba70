// The OpenCL API as the test programs use it, and how they end when something is amiss.
#pragma once

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define NO_EVENTS 0, nullptr, nullptr
#define CHECK(condition) ((condition) ? void() : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_CL(call) check_status(call, __FILE__, __LINE__)

[[noreturn]] inline void check_failed(const char* file, int line, const char* what) {
  std::fprintf(stderr, "%s:%d: check failed: %s\n", file, line, what);
  _exit(1);
}

inline void check_status(cl_int status, const char* file, int line) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s:%d: OpenCL error %d\n", file, line, status);
  _exit(1);
}

// Ends the program with the status of a skipped test.
inline void require(bool present, const char* feature) {
  if (present) return;
  std::fprintf(stderr, "not available: %s\n", feature);
  _exit(77);
}
