// Built with AddressSanitizer: `address_sanitized correct|stale-map|overflow`.
#include "support/host_memory.h"
#include "support/workout.h"

int main(int argc, char** argv) {
  CHECK(argc == 2);
  const Device cl;
  work_correctly(cl);
  if (std::strcmp(argv[1], "stale-map") == 0) {
    std::printf("%d\n", stale_map(cl)[kMiddle]);  // error: use-after-unmap
  }
  if (std::strcmp(argv[1], "overflow") == 0) std::printf("%d\n", heap_ints(0)[kCount]);
}
