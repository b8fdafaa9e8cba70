// The device that all programs of a process share, and what they may use of it.
#pragma once

#include <CL/cl.h>

#include <bitset>
#include <string>
#include <string_view>

#include "generator/report.h"

#define CHECK_CL(call) report::check(call, #call)

enum class Feature {
  batched_waits,  // a command with a wait list is flushed together with earlier ones
  callbacks,
  chained_writes,  // whose source an earlier command has yet to fill
  early_unmaps,    // of a map that the host has not waited for
  finish_after_flush,
  host_pointers,
  images,
  native_kernels,
  out_of_order,
  polling,
  rects,
  several_maps,      // of one object or its relatives
  stacked_barriers,  // one with a wait list, behind a pending one
  sub_buffer_fills,
  sub_buffers_anywhere,  // also in rect copies, image copies and native kernels
  sub_buffers,
  threads,
  user_events,
  whole_sub_buffers,  // as large as their parent
};
inline constexpr std::string_view kFeatureNames[] = {
    "batched-waits", "callbacks",    "chained-writes",   "early-unmaps",     "finish-after-flush",
    "host-pointers", "images",       "native-kernels",   "out-of-order",     "polling",
    "rects",         "several-maps", "stacked-barriers", "sub-buffer-fills", "sub-buffers-anywhere",
    "sub-buffers",   "threads",      "user-events",      "whole-sub-buffers"};
using Features = std::bitset<std::size(kFeatureNames)>;

struct Device {
  // The kernels run as one group of this size, so that a driver compiles each of them once.
  static constexpr size_t kWorkItems = 64;

  explicit Device(Features unwanted);
  Device(const Device&) = delete;
  ~Device();

  bool has(Feature feature) const { return !missing[static_cast<size_t>(feature)]; }

  Features missing;
  std::string name;
  size_t sub_buffer_alignment;
  cl_device_id id;
  cl_context context;
  cl_program program;
};
