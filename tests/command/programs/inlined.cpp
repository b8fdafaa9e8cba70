// At -O2 the faulting load is a standard header's, inlined into a template, inlined into its caller.

#include <numeric>

#include "../../../docs/rules/example.h"

namespace codec {

template <typename Sample>
[[gnu::always_inline]] inline Sample checksum(const Sample* samples) {
  return std::accumulate(samples, samples + kCount, Sample{});  // reported here
}

[[gnu::noinline]] int decode(const Example& cl, cl_mem buffer) {
  int* samples = cl.map(buffer, CL_TRUE, CL_MAP_READ);
  clEnqueueUnmapMemObject(cl.queue, buffer, samples, NO_EVENTS);
  return checksum(samples);
}

}  // namespace codec

int main() {
  Example cl;
  show(codec::decode(cl, cl.new_buffer(7)));
}
