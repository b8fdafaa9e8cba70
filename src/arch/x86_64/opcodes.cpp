#include "arch/x86_64/opcodes.h"

#include <algorithm>
#include <span>

namespace clsan::arch {
namespace {

// Sets of prefixes. Integer instructions take any, and never VEX.
constexpr std::uint8_t kNone = 1, k66 = 2, kF3 = 4, kF2 = 8, kPacked = kNone | k66, kFloat = 15, kInteger = 31;

// Sizes that depend on the encoding. Any other number is one of bytes.
enum Size : std::uint8_t {
  kWord = 100,  // 2, 4 or 8
  kWide,        // 4 or 8
  kByPrefix,    // a vector, a float or a double
  kVector,
  kHalf,
  kQuarter,
  kEighth,
};

constexpr bool kLoad = false, kStore = true;
constexpr std::uint8_t kWordImmediate = 4;  // 2 with the prefix 66

struct Row {
  std::uint8_t first;
  std::uint8_t last;
  std::uint8_t prefixes;
  std::uint8_t size;
  bool store;
  std::uint8_t immediate_size = 0;
  std::uint8_t extensions = 0xff;  // a bit for each
};

// The first row that fits counts.
// clang-format off
constexpr Row kPlain[] = {
    {0x88, 0x88, kInteger, 1, kStore}, {0x89, 0x89, kInteger, kWord, kStore},  // mov
    {0x8a, 0x8a, kInteger, 1, kLoad}, {0x8b, 0x8b, kInteger, kWord, kLoad},
    {0xc6, 0xc6, kInteger, 1, kStore, 1, 0x01}, {0xc7, 0xc7, kInteger, kWord, kStore, kWordImmediate, 0x01},
    {0x63, 0x63, kNone, 4, kLoad},  // movsxd
    {0x69, 0x69, kInteger, kWord, kLoad, kWordImmediate}, {0x6b, 0x6b, kInteger, kWord, kLoad, 1},  // imul
    {0x80, 0x80, kInteger, 1, kLoad, 1, 0x80}, {0x80, 0x80, kInteger, 1, kStore, 1},  // cmp; arithmetic
    {0x81, 0x81, kInteger, kWord, kLoad, kWordImmediate, 0x80}, {0x81, 0x81, kInteger, kWord, kStore, kWordImmediate},
    {0x83, 0x83, kInteger, kWord, kLoad, 1, 0x80}, {0x83, 0x83, kInteger, kWord, kStore, 1},
    {0x84, 0x84, kInteger, 1, kLoad}, {0x85, 0x85, kInteger, kWord, kLoad},  // test
    {0x86, 0x86, kInteger, 1, kStore}, {0x87, 0x87, kInteger, kWord, kStore},  // xchg
    {0xc0, 0xc0, kInteger, 1, kStore, 1}, {0xc1, 0xc1, kInteger, kWord, kStore, 1},  // shifts
    {0xd0, 0xd0, kInteger, 1, kStore}, {0xd1, 0xd1, kInteger, kWord, kStore},
    {0xd2, 0xd2, kInteger, 1, kStore}, {0xd3, 0xd3, kInteger, kWord, kStore},
    {0xd8, 0xd8, kInteger, 4, kLoad}, {0xdc, 0xdc, kInteger, 8, kLoad},  // x87
    {0xd9, 0xd9, kInteger, 4, kLoad, 0, 0x01}, {0xd9, 0xd9, kInteger, 4, kStore, 0, 0x0c},
    {0xdb, 0xdb, kInteger, 4, kLoad, 0, 0x01}, {0xdb, 0xdb, kInteger, 4, kStore, 0, 0x0e},
    {0xdd, 0xdd, kInteger, 8, kLoad, 0, 0x01}, {0xdd, 0xdd, kInteger, 8, kStore, 0, 0x0e},
    {0xf6, 0xf6, kInteger, 1, kLoad, 1, 0x03}, {0xf7, 0xf7, kInteger, kWord, kLoad, kWordImmediate, 0x03},  // test
    {0xf6, 0xf6, kInteger, 1, kStore, 0, 0x0c}, {0xf7, 0xf7, kInteger, kWord, kStore, 0, 0x0c},  // not, neg
    {0xf6, 0xf6, kInteger, 1, kLoad}, {0xf7, 0xf7, kInteger, kWord, kLoad},  // mul, div
    {0xfe, 0xfe, kInteger, 1, kStore, 0, 0x03}, {0xff, 0xff, kInteger, kWord, kStore, 0, 0x03},  // inc, dec
    {0xff, 0xff, kNone, 8, kLoad, 0, 0x54},  // call, jmp, push
};

constexpr Row k0f[] = {
    {0x10, 0x10, kFloat, kByPrefix, kLoad}, {0x11, 0x11, kFloat, kByPrefix, kStore},  // movups, movss
    {0x12, 0x12, kPacked, 8, kLoad}, {0x13, 0x13, kPacked, 8, kStore},  // movlps
    {0x14, 0x15, kPacked, kVector, kLoad},  // unpck
    {0x16, 0x16, kPacked, 8, kLoad}, {0x17, 0x17, kPacked, 8, kStore},  // movhps
    {0x28, 0x28, kPacked, kVector, kLoad}, {0x29, 0x29, kPacked, kVector, kStore},  // movaps
    {0x2b, 0x2b, kPacked, kVector, kStore},
    {0x2a, 0x2a, kF3 | kF2, kWide, kLoad}, {0x2c, 0x2d, kF3 | kF2, kByPrefix, kLoad},  // conversions
    {0x2e, 0x2f, kNone, 4, kLoad}, {0x2e, 0x2f, k66, 8, kLoad},  // comiss
    {0x5a, 0x5a, kNone, kHalf, kLoad}, {0x5b, 0x5b, kFloat, kVector, kLoad},  // conversions
    {0x51, 0x5f, kFloat, kByPrefix, kLoad},  // arithmetic
    {0x60, 0x6d, k66, kVector, kLoad}, {0x74, 0x76, k66, kVector, kLoad},  // unpack, compare
    {0x6e, 0x6e, k66, kWide, kLoad}, {0x7e, 0x7e, k66, kWide, kStore},  // movd
    {0x7e, 0x7e, kF3, 8, kLoad}, {0xd6, 0xd6, k66, 8, kStore},  // movq
    {0x6f, 0x6f, k66 | kF3 | kF2, kVector, kLoad}, {0x7f, 0x7f, k66 | kF3 | kF2, kVector, kStore},  // movdqa
    {0x70, 0x70, k66 | kF3 | kF2, kVector, kLoad, 1}, {0xc6, 0xc6, kPacked, kVector, kLoad, 1},  // shuffles
    {0x90, 0x9f, kInteger, 1, kStore},  // setcc
    {0xaf, 0xaf, kInteger, kWord, kLoad},  // imul
    {0xb0, 0xb0, kInteger, 1, kStore}, {0xb1, 0xb1, kInteger, kWord, kStore},  // cmpxchg
    {0xb6, 0xb6, kInteger, 1, kLoad}, {0xb7, 0xb7, kInteger, 2, kLoad},  // movzx
    {0xbe, 0xbe, kInteger, 1, kLoad}, {0xbf, 0xbf, kInteger, 2, kLoad},  // movsx
    {0xb8, 0xb8, kInteger, kWord, kLoad}, {0xbc, 0xbd, kInteger, kWord, kLoad},  // bit counts
    {0xc0, 0xc0, kInteger, 1, kStore}, {0xc1, 0xc1, kInteger, kWord, kStore},  // xadd
    {0xc2, 0xc2, kFloat, kByPrefix, kLoad, 1},  // cmpps
    {0xc3, 0xc3, kNone, kWide, kStore}, {0xe7, 0xe7, k66, kVector, kStore},  // movnt
    {0xc4, 0xc4, k66, 2, kLoad, 1},  // pinsrw
    {0xd4, 0xd5, k66, kVector, kLoad}, {0xd8, 0xe0, k66, kVector, kLoad},  // arithmetic
    {0xe3, 0xe6, k66, kVector, kLoad}, {0xe8, 0xef, k66, kVector, kLoad},
    {0xf4, 0xf6, k66, kVector, kLoad}, {0xf8, 0xfe, k66, kVector, kLoad},
    {0xf0, 0xf0, kF2, kVector, kLoad},  // lddqu
};

constexpr Row k0f38[] = {
    {0x00, 0x0d, k66, kVector, kLoad}, {0x1c, 0x1f, k66, kVector, kLoad},  // arithmetic
    {0x28, 0x2b, k66, kVector, kLoad}, {0x36, 0x40, k66, kVector, kLoad}, {0x45, 0x47, k66, kVector, kLoad},
    {0x13, 0x13, k66, kHalf, kLoad},  // cvtph2ps
    {0x18, 0x18, k66, 4, kLoad}, {0x19, 0x19, k66, 8, kLoad}, {0x1a, 0x1a, k66, 16, kLoad},  // broadcasts
    {0x58, 0x58, k66, 4, kLoad}, {0x59, 0x59, k66, 8, kLoad}, {0x5a, 0x5a, k66, 16, kLoad},
    {0x78, 0x78, k66, 1, kLoad}, {0x79, 0x79, k66, 2, kLoad},
    {0x21, 0x21, k66, kQuarter, kLoad}, {0x22, 0x22, k66, kEighth, kLoad},  // pmovsx
    {0x24, 0x24, k66, kQuarter, kLoad}, {0x20, 0x25, k66, kHalf, kLoad},
    {0x31, 0x31, k66, kQuarter, kLoad}, {0x32, 0x32, k66, kEighth, kLoad},  // pmovzx
    {0x34, 0x34, k66, kQuarter, kLoad}, {0x30, 0x35, k66, kHalf, kLoad},
    {0xf7, 0xf7, kFloat, kWide, kLoad},  // shlx
};

constexpr Row k0f3a[] = {
    {0x0a, 0x0a, k66, 4, kLoad, 1}, {0x0b, 0x0b, k66, 8, kLoad, 1},  // roundss
    {0x00, 0x0f, k66, kVector, kLoad, 1},  // permutations, blends
    {0x14, 0x14, k66, 1, kStore, 1}, {0x15, 0x15, k66, 2, kStore, 1},  // extractions
    {0x16, 0x16, k66, kWide, kStore, 1}, {0x17, 0x17, k66, 4, kStore, 1},
    {0x19, 0x19, k66, 16, kStore, 1}, {0x39, 0x39, k66, 16, kStore, 1},
    {0x20, 0x20, k66, 1, kLoad, 1}, {0x21, 0x21, k66, 4, kLoad, 1}, {0x22, 0x22, k66, kWide, kLoad, 1},  // insertions
    {0x18, 0x18, k66, 16, kLoad, 1}, {0x38, 0x38, k66, 16, kLoad, 1},
    {0x1e, 0x1f, k66, kVector, kLoad, 1}, {0x3e, 0x3f, k66, kVector, kLoad, 1},  // comparisons
    {0x25, 0x25, k66, kVector, kLoad, 1},  // ternlog
};
// clang-format on

constexpr std::span<const Row> kMaps[] = {kPlain, k0f, k0f38, k0f3a};

std::uint8_t size_of(std::uint8_t size, const Opcode& opcode) {
  switch (size) {
    case kWord: return opcode.integer_size;
    case kWide: return opcode.is_wide ? 8 : 4;
    case kByPrefix: return opcode.prefix == Prefix::xf3 ? 4 : opcode.prefix == Prefix::xf2 ? 8 : opcode.vector_size;
    case kVector: return opcode.vector_size;
    case kHalf: return opcode.vector_size / 2;
    case kQuarter: return opcode.vector_size / 4;
    case kEighth: return opcode.vector_size / 8;
    default: return size;
  }
}

}  // namespace

OperandUse operand_use(const Opcode& opcode) {
  const std::uint8_t byte = opcode.byte;
  const int low = byte & 0xf;
  // From add to cmp, the lowest bits give the size and the direction.
  if (opcode.map == OpcodeMap::plain && byte < 0x40 && (byte & 4) == 0)
    return {size_of(byte & 1 ? kWord : 1, opcode), (byte & 2) == 0 && byte < 0x38};
  // Fused multiply and add.
  if (opcode.map == OpcodeMap::x0f38 && opcode.prefix == Prefix::x66 && byte >= 0x90 && byte < 0xc0 && low >= 6)
    return {size_of(low >= 9 && (low & 1) != 0 ? kWide : kVector, opcode), kLoad};

  const std::span<const Row> rows = kMaps[static_cast<std::size_t>(opcode.map)];
  const auto row = std::ranges::find_if(rows, [&](const Row& each) {
    return each.first <= byte && byte <= each.last && (each.extensions >> opcode.extension & 1) != 0 &&
           (each.prefixes == kInteger ? !opcode.has_vex : (each.prefixes >> static_cast<int>(opcode.prefix) & 1) != 0);
  });
  if (row == rows.end()) return {};
  return {size_of(row->size, opcode), row->store, std::min(row->immediate_size, opcode.integer_size)};
}

}  // namespace clsan::arch
