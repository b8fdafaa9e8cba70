#if defined(__aarch64__)
#include "arch/aarch64/registers.h"

#include <algorithm>
#include <cstring>

namespace clsan::arch {
namespace {

constexpr std::uint64_t kConditionFlags = 0xf0000000;

// With SVE, the frame holds each vector twice. A store to the short register clears the rest of the long one.
void put_back_long_vector(ucontext_t& context, std::size_t number, __uint128_t value) {
  auto* const record = find_record<sve_context>(context, SVE_MAGIC);
  if (!record || record->head.size < SVE_SIG_CONTEXT_SIZE(sve_vq_from_vl(record->vl))) return;
  char* const place = reinterpret_cast<char*>(record) + SVE_SIG_ZREG_OFFSET(sve_vq_from_vl(record->vl), number);
  std::memset(place, 0, record->vl);
  std::memcpy(place, &value, sizeof value);
}

}  // namespace

_aarch64_ctx* find_header(const ucontext_t& context, std::uint32_t magic) {
  auto at = reinterpret_cast<std::uintptr_t>(context.uc_mcontext.__reserved);
  for (;;) {
    auto* const header = reinterpret_cast<_aarch64_ctx*>(at);
    if (header->magic == 0) return nullptr;
    if (header->magic == magic) return header;
    at = header->magic == EXTRA_MAGIC ? reinterpret_cast<extra_context*>(header)->datap : at + header->size;
  }
}

Registers registers_of(const ucontext_t& context) {
  Registers registers{.flags = context.uc_mcontext.pstate & kConditionFlags, .pc = context.uc_mcontext.pc};
  std::ranges::copy(context.uc_mcontext.regs, registers.x.begin());
  registers.x[kSpOrZero] = context.uc_mcontext.sp;
  if (const auto* record = find_record<fpsimd_context>(context, FPSIMD_MAGIC)) {
    registers.fpsr = record->fpsr;
    registers.fpcr = record->fpcr;
    std::ranges::copy(record->vregs, registers.vectors.begin());
  }
  return registers;
}

void put_back(const Registers& registers, ucontext_t& context) {
  std::copy_n(registers.x.begin(), kSpOrZero, context.uc_mcontext.regs);
  context.uc_mcontext.sp = registers.x[kSpOrZero];
  context.uc_mcontext.pc = registers.pc;
  context.uc_mcontext.pstate = (context.uc_mcontext.pstate & ~kConditionFlags) | registers.flags;
  auto* const record = find_record<fpsimd_context>(context, FPSIMD_MAGIC);
  if (!record) return;
  record->fpsr = registers.fpsr;
  record->fpcr = registers.fpcr;
  for (std::size_t number = 0; number < registers.vectors.size(); ++number) {
    if (record->vregs[number] == registers.vectors[number]) continue;
    record->vregs[number] = registers.vectors[number];
    put_back_long_vector(context, number, registers.vectors[number]);
  }
}

}  // namespace clsan::arch
#endif
