#if defined(__aarch64__)
#include <gtest/gtest.h>

#include <random>

#include "arch/aarch64/execution.h"

// The address of an instruction, which is assembled but never reached.
#define INSTRUCTION(text)                                                                                  \
  [] {                                                                                                     \
    std::uintptr_t address = 0;                                                                            \
    asm volatile(".arch armv8.4-a+sve\nadr %0, 1f\nb 2f\n1: " text "\n2:\n.arch armv8-a" : "=r"(address)); \
    return address;                                                                                        \
  }()

namespace clsan::arch {
namespace {

Decoded decoded(std::uintptr_t pc) {
  Registers registers{.pc = pc};
  registers.x[1] = 0x1000;
  registers.x[2] = 3;
  registers.x[3] = 0x1ffffffff;
  registers.x[kSpOrZero] = 0x8000;
  return decode(word_at(pc), registers);
}

constexpr bool kLoad = false;
constexpr bool kStore = true;

#define EXPECT_ACCESS(text, address, size, is_store)                                    \
  EXPECT_EQ(decoded(INSTRUCTION(text)).access.bytes, Range::of(address, size)) << text; \
  EXPECT_EQ(stores(word_at(INSTRUCTION(text))), is_store) << text

TEST(Aarch64, FindsAddressSizeAndDirection) {
  EXPECT_ACCESS("ldr w0, [x1, 12]", 0x100c, 4, kLoad);
  EXPECT_ACCESS("ldrsw x0, [x1, 12]", 0x100c, 4, kLoad);
  EXPECT_ACCESS("strb w0, [x1, -1]", 0xfff, 1, kStore);
  EXPECT_ACCESS("ldrsh x0, [x1], 2", 0x1000, 2, kLoad);
  EXPECT_ACCESS("str x0, [sp, -16]!", 0x7ff0, 8, kStore);
  EXPECT_ACCESS("ldr x0, [x1, x2, lsl 3]", 0x1018, 8, kLoad);
  EXPECT_ACCESS("ldr w0, [x1, w3, sxtw 2]", 0xffc, 4, kLoad);
  EXPECT_ACCESS("ldrb w0, [x1, w3, uxtw]", 0x100000fff, 1, kLoad);
  EXPECT_ACCESS("ldr q0, [x1, 32]", 0x1020, 16, kLoad);
  EXPECT_ACCESS("str q0, [x1, x2, lsl 4]", 0x1030, 16, kStore);
  EXPECT_ACCESS("str h0, [x1]", 0x1000, 2, kStore);
  EXPECT_ACCESS("stp x29, x30, [sp, -32]!", 0x7fe0, 16, kStore);
  EXPECT_ACCESS("ldp q0, q1, [x1], 32", 0x1000, 32, kLoad);
  EXPECT_ACCESS("ldpsw x0, x4, [x1, 8]", 0x1008, 8, kLoad);
  EXPECT_ACCESS("ld1 {v0.16b-v2.16b}, [x1], 48", 0x1000, 48, kLoad);
  EXPECT_ACCESS("st2 {v0.2s, v1.2s}, [x1]", 0x1000, 16, kStore);
  EXPECT_ACCESS("ld1r {v0.4s}, [x1]", 0x1000, 4, kLoad);
  EXPECT_ACCESS("st3 {v0.d-v2.d}[1], [x1]", 0x1000, 24, kStore);
  EXPECT_ACCESS("ld1 {v0.h}[3], [x1]", 0x1000, 2, kLoad);
  EXPECT_ACCESS("ldar w0, [x1]", 0x1000, 4, kLoad);
  EXPECT_ACCESS("ldapr x0, [x1]", 0x1000, 8, kLoad);
  EXPECT_ACCESS("stlur w0, [x1, -4]", 0xffc, 4, kStore);
  EXPECT_ACCESS("ldaddal w0, w4, [x1]", 0x1000, 4, kStore);
  EXPECT_ACCESS("casal x0, x4, [x1]", 0x1000, 8, kStore);
  EXPECT_ACCESS("casp x4, x5, x6, x7, [x1]", 0x1000, 16, kStore);
  EXPECT_ACCESS("stxr w0, x4, [x1]", 0x1000, 8, kStore);
  EXPECT_TRUE(decoded(INSTRUCTION("prfm pldl1keep, [x1]")).access.bytes.empty());
  EXPECT_TRUE(stores(word_at(INSTRUCTION("dc zva, x1"))));
  EXPECT_TRUE(stores(word_at(INSTRUCTION("st1b z0.b, p0, [x1]"))));
  EXPECT_FALSE(stores(word_at(INSTRUCTION("ld1b z0.b, p0/z, [x1]"))));
}

TEST(Aarch64, RefusesWhatATrapWouldUpset) {
  for (const std::uintptr_t pc :
       {INSTRUCTION("ldaxr w0, [x1]"), INSTRUCTION("stxp w0, x2, x3, [x1]"), INSTRUCTION("svc 0"), INSTRUCTION("brk 1"),
        INSTRUCTION("udf 0"), INSTRUCTION("msr tpidr_el0, x1"), INSTRUCTION("ptrue p0.b"), INSTRUCTION("pacia x0, sp"),
        INSTRUCTION("braa x0, sp"), INSTRUCTION("mov sp, x1")}) {
    Registers registers{.pc = pc};
    registers.x[kSpOrZero] = 1 << 20;
    registers.x[1] = (1 << 20) + 256;
    EXPECT_FALSE(execute(registers)) << std::hex << word_at(pc);
  }
}

// Sets a bit of the result for each branch that is taken, and mixes in what depends on the two special registers.
extern "C" std::uint64_t clsan_test_routine(std::uint64_t a, std::uint64_t b);
asm(R"(
  .pushsection .text
  .p2align 2
clsan_test_routine:
  hint 25
  stp x29, x30, [sp, -32]!
  mov x29, sp
  mov x2, 0
  cmp x0, x1
  .irp branch, b.eq, b.ne, b.cs, b.cc, b.mi, b.pl, b.vs, b.vc, b.hi, b.ls, b.ge, b.lt, b.gt, b.le, b.al, "cbz w0,", "cbnz x1,", "tbz x0, 63,", "tbnz w1, 1,"
  lsl x2, x2, 1
  \branch 1f
  orr x2, x2, 1
1:
  .endr
  mov x3, 48
  sub sp, sp, x3
  and sp, x29, -64
  str x0, [sp, -16]!
  ldr x30, [sp], 16
  add x2, x2, x30, lsl 20
  mov sp, x29
  ldrsw x3, 3f
  ldr q0, 3f
  dup v1.2d, x1
  add v0.2d, v0.2d, v1.2d
  addp d0, v0.2d
  fmov x4, d0
  madd x2, x3, x4, x2
  adrp x3, 3f
  add x3, x3, :lo12:3f
  adr x16, 2f
  eor x2, x2, x3
  blr x16
  bl 2f
  mov x0, x2
  ldp x29, x30, [sp], 32
  hint 29
  ret
2:hint 34
  add x2, x2, x30
  ret
3:.word -5, 6, 7, 8
  .popsection
)");

TEST(Aarch64, ExecutesAsTheProcessorDoes) {
  constexpr std::array<std::uint64_t, 7> kValues{0, 1, 2, 1UL << 32, INT64_MAX, 1UL << 63, UINT64_MAX};
  constexpr std::uint64_t kCaller = 0x1000;
  alignas(16) std::array<char, 256> stack{};
  std::mt19937_64 random(6);
  for (const std::uint64_t a : kValues) {
    for (const std::uint64_t b : kValues) {
      Registers registers{.pc = reinterpret_cast<std::uintptr_t>(&clsan_test_routine)};
      std::ranges::generate(registers.x, std::ref(random));
      registers.x[0] = a;
      registers.x[1] = b;
      registers.x[kLinkRegister] = kCaller;
      registers.x[kSpOrZero] = address_of(stack.end());
      const Registers before = registers;
      while (registers.pc != kCaller) ASSERT_TRUE(execute(registers));
      ASSERT_EQ(registers.x[0], clsan_test_routine(a, b)) << a << ' ' << b;
      for (unsigned number = 5; number < 32; ++number)
        ASSERT_TRUE(number == 16 || registers.x[number] == before.x[number]) << number;
    }
  }
}

}  // namespace
}  // namespace clsan::arch
#endif
