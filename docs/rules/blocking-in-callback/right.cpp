#include "../example.h"

static void CL_CALLBACK on_destroyed(cl_mem, void* queue) { clFlush(static_cast<cl_command_queue>(queue)); }

int main() {
  Example cl;
  cl_mem buffer = cl.new_buffer(0);
  clSetMemObjectDestructorCallback(buffer, on_destroyed, cl.queue);
  clReleaseMemObject(buffer);
}
