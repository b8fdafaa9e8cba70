#pragma once

#include "support/opencl.h"

// cl_mutable_dispatch_config_khr from revision 0.9.2 on, which the headers lack.
struct DispatchUpdate {
  struct Value {
    cl_uint index;
    size_t size;
    const void* value;
  };

  void* command;
  cl_uint argument_count, svm_argument_count, exec_info_count, dimensions;
  const Value *arguments, *svm_arguments, *exec_infos;
  const size_t *offset, *global, *local;
};
