#pragma once

#include "layer/driver/opencl.h"

namespace clsan::layer {

// Each fills in its part of the table, and is in the file of its name.
void intercept_contexts_and_queues(cl_icd_dispatch& table);
void intercept_events(cl_icd_dispatch& table);
void intercept_extensions(cl_icd_dispatch& table);
void intercept_kernels(cl_icd_dispatch& table);
void intercept_maps(cl_icd_dispatch& table);
void intercept_memory_creation(cl_icd_dispatch& table);
void intercept_memory_objects(cl_icd_dispatch& table);
void intercept_ordering(cl_icd_dispatch& table);
void intercept_programs(cl_icd_dispatch& table);
void intercept_svm(cl_icd_dispatch& table);
void intercept_transfers(cl_icd_dispatch& table);
void intercept_waits(cl_icd_dispatch& table);

}  // namespace clsan::layer
