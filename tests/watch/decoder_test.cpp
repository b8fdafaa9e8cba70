#include <gtest/gtest.h>

#include <vector>

#include "arch/stepping.h"

#if defined(__x86_64__)
#include <sys/syscall.h>

namespace clsan::arch {
namespace {

class Decoder : public testing::Test {
 protected:
  Instruction decode(std::vector<std::uint8_t> code, greg_t rax = 0x1000) {
    code_ = std::move(code);
    ucontext_t context{};
    auto& registers = context.uc_mcontext.gregs;
    registers[REG_RIP] = reinterpret_cast<greg_t>(code_.data());
    registers[REG_RAX] = rax;
    registers[REG_R13] = rax;
    registers[REG_RCX] = 3;
    registers[REG_RSI] = 0x2000;
    registers[REG_RDI] = 0x3000;
    registers[REG_RSP] = 0x8000;
    registers[REG_R12] = 0x10;
    return next_instruction(context);
  }
  void expect(std::vector<std::uint8_t> code, std::uintptr_t address, std::size_t size, bool store) {
    const MemoryAccess access = decode(std::move(code)).accesses[0];
    EXPECT_EQ(access.bytes, Range::of(address, size));
    EXPECT_EQ(access.store, store);
  }
  bool touches_nothing(std::vector<std::uint8_t> code) { return decode(std::move(code)).accesses[0].bytes.empty(); }

  std::vector<std::uint8_t> code_;
};

TEST_F(Decoder, FindsAddressSizeAndDirection) {
  expect({0x8b, 0x50, 0xfc}, 0xffc, 4, false);                                       // mov -4(%rax), %edx
  expect({0x4a, 0x01, 0x14, 0xe0}, 0x1080, 8, true);                                 // add %rdx, (%rax,%r12,8)
  expect({0x66, 0x39, 0x54, 0x24, 0x08}, 0x8008, 2, false);                          // cmp %dx, 8(%rsp)
  expect({0xf3, 0x0f, 0x58, 0x00}, 0x1000, 4, false);                                // addss (%rax), %xmm0
  expect({0xc5, 0xfe, 0x7f, 0x07}, 0x3000, 32, true);                                // vmovdqu %ymm0, (%rdi)
  expect({0x62, 0xf1, 0x7c, 0x48, 0x10, 0x40, 0x02}, 0x1080, 64, false);             // vmovups 128(%rax), %zmm0
  expect({0x64, 0x8b, 0x01}, address_of(__builtin_thread_pointer()) + 3, 4, false);  // mov %fs:(%rcx), %eax
}

TEST_F(Decoder, CountsFromTheEndOfTheInstruction) {
  const Instruction store = decode({0xc7, 0x05, 0x20, 0, 0, 0, 1, 0, 0, 0});  // movl $1, 32(%rip)
  EXPECT_EQ(store.accesses[0].bytes, Range::of(address_of(code_.data()) + 10 + 32, 4));
  const Instruction call = decode({0xe8, 2, 0, 0, 0, 0x90, 0x90, 0xc3});  // the callee is decoded too
  EXPECT_EQ(call.callee, address_of(code_.data()) + 5 + 2);
}

TEST_F(Decoder, TakesAllRoundsOfAStringInstruction) {
  const Instruction copy = decode({0xf3, 0x48, 0xa5});
  EXPECT_EQ(copy.accesses[0].bytes, Range::of(std::uintptr_t{0x2000}, 24));
  EXPECT_EQ(copy.accesses[1].bytes, Range::of(std::uintptr_t{0x3000}, 24));
}

TEST_F(Decoder, LeavesOutWhatIsNotCertain) {
  EXPECT_TRUE(touches_nothing({0x48, 0x8d, 0x10}));                    // lea
  EXPECT_TRUE(touches_nothing({0x0f, 0x1f, 0x00}));                    // nop
  EXPECT_TRUE(touches_nothing({0x0f, 0x18, 0x08}));                    // prefetcht0
  EXPECT_TRUE(touches_nothing({0x0f, 0x44, 0x10}));                    // cmove
  EXPECT_TRUE(touches_nothing({0xc4, 0xe2, 0x75, 0x2c, 0x00}));        // vmaskmovps
  EXPECT_TRUE(touches_nothing({0x62, 0xf1, 0x7c, 0x49, 0x10, 0x00}));  // vmovups with a mask
  EXPECT_TRUE(touches_nothing({0xc4, 0xe2, 0x6d, 0x90, 0x04, 0x88}));  // vpgatherdd
  EXPECT_TRUE(touches_nothing({0x65, 0x8b, 0x00}));                    // through %gs
}

TEST_F(Decoder, KnowsWhatMustNotBeStepped) {
  EXPECT_FALSE(decode({0x9c}).may_step);
  EXPECT_FALSE(decode({0x0f, 0x05, 0xc3}, SYS_clone).may_step);
  EXPECT_FALSE(decode({0x0f, 0x05, 0x9c}, SYS_getpid).may_step);
  EXPECT_TRUE(decode({0x0f, 0x05, 0xc3}, SYS_getpid).may_step);
}

TEST_F(Decoder, TellsTheEndOfAFrameFromAChangeOfStack) {
  EXPECT_TRUE(decode({0x4c, 0x89, 0xec}, 0x8100).may_step);  // mov %r13, %rsp
  EXPECT_FALSE(decode({0x4c, 0x89, 0xec}, 0x1000).may_step);
  EXPECT_FALSE(decode({0x48, 0x89, 0xc4}, 0x8100).may_step);     // mov %rax, %rsp
  EXPECT_FALSE(decode({0x48, 0x8b, 0xe0}, 0x8100).may_step);     // the same, encoded the other way
  EXPECT_FALSE(decode({0x49, 0x8b, 0x65, 0}, 0x8100).may_step);  // mov (%r13), %rsp
}

TEST_F(Decoder, TakesAFenceForNoAccess) {
  EXPECT_TRUE(touches_nothing({0xf0, 0x48, 0x83, 0x0c, 0x24, 0}));  // lock orq $0, (%rsp)
  EXPECT_TRUE(touches_nothing({0xf0, 0x83, 0x44, 0x24, 0xc0, 0}));  // lock addl $0, -64(%rsp)
  expect({0xf0, 0x48, 0x83, 0x0c, 0x24, 1}, 0x8000, 8, true);       // lock orq $1, (%rsp)
  expect({0x83, 0x24, 0x24, 0}, 0x8000, 4, true);                   // andl $0, (%rsp)
}

}  // namespace
}  // namespace clsan::arch
#endif
