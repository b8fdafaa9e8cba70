#include "../example.h"

int main() {
  Example cl;
  cl_command_queue background = cl.new_queue();
  cl_event go = clCreateUserEvent(cl.context, nullptr);
  clEnqueueMarkerWithWaitList(background, 1, &go, nullptr);
  clReleaseEvent(go);  // <- reported here
}
