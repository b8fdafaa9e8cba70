// `random_programs correct FIRST_SEED COUNT` runs correct programs and prints a hash for each.
// `random_programs wrong FIRST_SEED COUNT` runs programs until it has removed a needed wait from one.
#include <cinttypes>

#include "generator/random_program.h"

namespace {

cl_kernel build_add_to_bytes(const Device& cl) {
  const char* source =
      "kernel void run(global uchar* bytes, uint4 job) { for (uint i = 0; i < job.y; ++i) bytes[job.x + i] += job.z; }";
  cl_program program = clCreateProgramWithSource(cl.context, 1, &source, nullptr, nullptr);
  CHECK_CL(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
  return clCreateKernel(program, "run", nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 4);
  const bool correct = std::strcmp(argv[1], "correct") == 0;
  const std::uint64_t first = std::strtoull(argv[2], nullptr, 10);
  const std::uint64_t end = first + std::strtoull(argv[3], nullptr, 10);
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const Device cl;
  cl_kernel add_to_bytes = build_add_to_bytes(cl);
  for (std::uint64_t seed = first; seed < end; ++seed) {
    RandomProgram program(cl, add_to_bytes, seed);
    if (correct) {
      std::printf("seed %" PRIu64 ": %016" PRIx64 "\n", seed, program.run());
    } else if (program.run_with_one_wait_removed()) {
      return 0;
    }
  }
  CHECK(correct);
}
