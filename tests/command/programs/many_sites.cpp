// Makes a buffer at each of 1,024 call stacks. Fails if all of those that its arguments number hold poison.
#include <set>

#include "../../../docs/rules/example.h"

static Example* cl;
static std::set<int> trusted;
static std::size_t dirty;

static void check(cl_mem buffer, int number) {
  int value = 0;
  clEnqueueReadBuffer(cl->queue, buffer, CL_TRUE, 0, sizeof value, &value, NO_EVENTS);
  dirty += value == 0x7ffa7ffa && trusted.count(number) > 0;
}

static cl_mem fresh() { return clCreateBuffer(cl->context, CL_MEM_READ_WRITE, sizeof(int), nullptr, nullptr); }

static void visit(int depth, int number) {
  if (depth == 0) return check(fresh(), number);
  visit(depth - 1, 2 * number);      // a zero
  visit(depth - 1, 2 * number + 1);  // a one
}

int main(int argc, char** argv) {
  Example example;
  cl = &example;
  for (int index = 1; index < argc; ++index) trusted.insert(std::atoi(argv[index]));
  visit(10, 0);
  return dirty > 0 && dirty == trusted.size() ? 3 : 0;
}
