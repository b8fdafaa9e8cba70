// What stands in front of every twin. The macros that start with CLSAN_ come from twin.cpp.
// It must build as OpenCL C 1.1, and calls nothing out of line with a struct: PoCL would copy that for each work-item.

#ifndef __ENDIAN_LITTLE__
#error the device is big-endian
#endif

#define CLSAN_INLINE CLSAN_LINKAGE __attribute__((always_inline))
#define CLSAN_COLD CLSAN_LINKAGE __attribute__((noinline))
#define CLSAN_WORK_ITEM get_global_id(0), get_global_id(1), get_global_id(2)

enum { __clsan_in_global, __clsan_in_local, __clsan_in_constant, __clsan_in_private, __clsan_in_unknown };

// The bytes that a pointer came from. Each pointer variable has one beside it.
typedef struct {
  size_t start;
  size_t size;
  size_t loadable;  // so many bytes at the start need no closer look
  size_t storable;
  __global uchar* shadow;
  size_t shadow_offset;
  uint flags;
  uint slot;
  uint space;
} __clsan_region;

// Every function gets this.
typedef struct {
  __global uchar* report;
  uint stamp;
  __local uchar* local_sink;
  // If CLSAN_LOOKS_UP. Every work-item stores the same there: a table for each would overflow PoCL's stack.
  __local __clsan_region* regions;
  int region_count;
  __global const ulong4* blocks;  // of SVM, sorted
  uint block_count;
  __global const ulong4* declared;  // those that the launch may use
  uint declared_count;
  uint has_unlisted_memory;
} __clsan_launch;

#if CLSAN_CONSTANT_SCRATCH
CLSAN_LINKAGE __constant uchar __clsan_zeros[CLSAN_CONSTANT_SCRATCH] __attribute__((aligned(CLSAN_ALIGNMENT))) = {0};
#endif

CLSAN_INLINE __clsan_region __clsan_argument(size_t pointer, ulong4 extent, __global uchar* shadow, uint slot,
                                             uint space) {
  __clsan_region region;
  region.start = pointer - (size_t)extent.s0;
  region.size = (size_t)extent.s1;
  region.flags = (uint)extent.s3 & ((1 << CLSAN_PLAIN_SHIFT) - 1);
  region.loadable = region.flags & CLSAN_LOADS ? (size_t)(extent.s3 >> CLSAN_PLAIN_SHIFT) : 0;
  region.storable = region.flags & CLSAN_STORES ? (size_t)(extent.s3 >> CLSAN_PLAIN_SHIFT) : 0;
  region.shadow = shadow;
  region.shadow_offset = (size_t)extent.s2;
  region.slot = slot;
  region.space = space;
  return region;
}

CLSAN_INLINE __clsan_region __clsan_variable(size_t start, size_t size, uint slot, uint space) {
  const ulong flags = (ulong)size << CLSAN_PLAIN_SHIFT | CLSAN_LOADS | CLSAN_STORES;
  return __clsan_argument(start, (ulong4)(0, size, 0, flags), 0, slot, space);
}

CLSAN_INLINE __clsan_region __clsan_nowhere(void) { return __clsan_variable(0, 0, CLSAN_NO_SLOT, __clsan_in_global); }
CLSAN_INLINE __clsan_region __clsan_unknown(void) { return __clsan_variable(0, 0, CLSAN_NO_SLOT, __clsan_in_unknown); }
CLSAN_INLINE __clsan_region __clsan_private(void) { return __clsan_variable(0, 0, CLSAN_NO_SLOT, __clsan_in_private); }

// Stores only if it must, so that the processors do not fight over the cache line.
CLSAN_INLINE void __clsan_mark(__global uchar* mark, uint stamp) {
  if (*mark != stamp) *mark = (uchar)stamp;
}

// Keeps the first of each kind at each site.
CLSAN_COLD void __clsan_fault(__global uchar* report, uint kind, uint site, uint use, uint slot, long a, long b, long c,
                              size_t extent_size, size_t x, size_t y, size_t z) {
  volatile __global uint* seen = (volatile __global uint*)(report + CLSAN_SITES) + site;
  if ((*seen >> kind & 1) || (atomic_or(seen, 1u << kind) >> kind & 1)) return;
  const uint index = atomic_inc((volatile __global uint*)report);
  if (index >= CLSAN_MAX_FAULTS) return;
  __global ulong* fault = (__global ulong*)(report + CLSAN_FAULTS + index * CLSAN_FAULT_SIZE);
  fault[0] = kind, fault[1] = site, fault[2] = use, fault[3] = slot;
  fault[4] = a, fault[5] = b, fault[6] = c, fault[7] = extent_size;
  fault[8] = x, fault[9] = y, fault[10] = z;
}

// Enters the access in the shadow. False if it uses bytes that nothing has written.
CLSAN_INLINE bool __clsan_note(volatile __global uchar* shadow, size_t origin, size_t at, size_t size, uint use,
                               __global uchar* marks, uint granule_shift, uint stamp) {
  const size_t first = origin + at, end = first + size;
  uint some_written = 0, some_unwritten = 0;
  for (size_t word = first / 4; word * 4 < end; ++word) {
    uint bytes = 15;
    if (word * 4 < first) bytes &= 15u << (first & 3);
    if (end - word * 4 < 4) bytes &= (1u << (end & 3)) - 1;
    const uint state = shadow[word];
    const uint unwritten = state >> 4 & ~state & bytes;
    some_unwritten |= unwritten;
    some_written |= bytes & ~unwritten;
    const uint wanted = use & CLSAN_STORES ? bytes * 0x11 : bytes & ~unwritten;
    if (!(wanted & ~state)) continue;
    // Other work-items may own the rest of the word. If none can, a plain store does.
    if (wanted == 0xff || (wanted == 0x0f && state == 0))
      shadow[word] = (uchar)wanted;
    else
      atomic_or((volatile __global uint*)shadow + word / 4, wanted << (word & 3) * 8);
    if (use & CLSAN_LOADS) __clsan_mark(marks, stamp);
    if (use & CLSAN_STORES) __clsan_mark(marks + 1, stamp);
    __clsan_mark(marks + 2 + ((word - origin / 4) >> granule_shift), stamp);
  }
  return !(use & CLSAN_NEEDS_ALL && some_unwritten) && !(use & CLSAN_NEEDS_SOME && !some_written);
}

// Whether the access may be carried out.
CLSAN_COLD int __clsan_judge(size_t at, size_t size, uint site, uint use, size_t start, size_t extent_size, uint flags,
                             uint slot, __global uchar* shadow, size_t shadow_offset, __global uchar* report,
                             uint stamp, size_t x, size_t y, size_t z) {
  uint kind = CLSAN_UNWRITTEN;
  int allowed = 0;
  if (at > extent_size || size > extent_size - at) {
    kind = CLSAN_OUT_OF_BOUNDS;
  } else if (flags & CLSAN_IS_UNDECLARED) {
    kind = CLSAN_UNDECLARED;
  } else if (use & ~flags & CLSAN_STORES) {
    kind = CLSAN_AGAINST_FLAGS;
    use = CLSAN_STORES;
  } else {
    allowed = 1;
    const bool written = !(flags & CLSAN_HAS_SHADOW) || use & CLSAN_BOUNDS_ONLY ||
                         __clsan_note(shadow, shadow_offset, at, size, use,
                                      report + CLSAN_MARKS + slot * CLSAN_MARKS_SIZE, flags >> CLSAN_GRANULE_SHIFT, stamp);
    if (use & ~flags & CLSAN_LOADS)
      kind = CLSAN_AGAINST_FLAGS;
    else if (written)
      return 1;
    use = CLSAN_LOADS;
  }
  __clsan_fault(report, kind, site, use, slot, (ptrdiff_t)at, size, start, extent_size, x, y, z);
  return allowed;
}

#if CLSAN_LOOKS_UP
// The region that suits the access best, or -1 if it starts in none. Arguments may overlap.
CLSAN_COLD int __clsan_find_region(__local __clsan_region* regions, int count, size_t address, size_t size, uint use,
                                   uint space) {
  int found = -1;
  for (int index = 0; index < count; ++index) {
    const size_t at = address - regions[index].start;
    if (regions[index].space != space || at >= regions[index].size) continue;
    found = index;
    if (size <= regions[index].size - at && !(use & ~regions[index].flags & (CLSAN_LOADS | CLSAN_STORES))) break;
  }
  return found;
}

CLSAN_COLD __global const ulong4* __clsan_find_block(__global const ulong4* blocks, uint count, size_t address) {
  uint low = 0;
  for (uint high = count; low < high;) {
    const uint middle = (low + high) / 2;
    if (blocks[middle].s0 <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low > 0 && address - blocks[low - 1].s0 < blocks[low - 1].s1 ? blocks + low - 1 : 0;
}

// Stays unknown if the address is in nothing that the launch knows.
CLSAN_INLINE __clsan_region __clsan_look_up(size_t address, size_t size, uint use, uint space, __clsan_launch launch) {
  const int index = __clsan_find_region(launch.regions, launch.region_count, address, size, use, space);
  if (index >= 0) return launch.regions[index];
  if (space != __clsan_in_global) return __clsan_unknown();
  __global const ulong4* block = __clsan_find_block(launch.declared, launch.declared_count, address);
  if (!block) block = __clsan_find_block(launch.blocks, launch.block_count, address);
  if (!block) return __clsan_unknown();
  return __clsan_argument((size_t)(*block).s0, (ulong4)(0, (*block).s1, 0, (*block).s3), 0, CLSAN_SVM_SLOT, space);
}
#endif

// Whether the shadow already says all that this access would enter.
CLSAN_INLINE bool __clsan_is_noted(size_t at, size_t size, uint use, __clsan_region region) {
  const uint needed = CLSAN_HAS_SHADOW | (use & (CLSAN_LOADS | CLSAN_STORES));
  const size_t first = region.shadow_offset + at;
  if (size > 4 || (region.flags & needed) != needed || at >= region.size || size > region.size - at ||
      (first & 3) + size > 4)
    return false;
  const uint wanted = (((1u << size) - 1) << (first & 3)) * (use & CLSAN_STORES ? 0x11 : 1);
  return (region.shadow[first / 4] & wanted) == wanted;
}

CLSAN_INLINE bool __clsan_allows(size_t address, size_t size, uint site, uint use, uint space, __clsan_region region,
                                 __clsan_launch launch) {
#if CLSAN_LOOKS_UP
  if (region.space == __clsan_in_unknown) {
    region = __clsan_look_up(address, size, use, space, launch);
    // It may be a literal or a variable of the program's, or plain host memory.
    const bool has_other_memory = CLSAN_HAS_GLOBAL_VARIABLES || launch.has_unlisted_memory;
    if (region.space == __clsan_in_unknown &&
        (space == __clsan_in_constant || (space == __clsan_in_global && has_other_memory))) {
      __clsan_mark(launch.report + CLSAN_UNVERIFIED, launch.stamp);
      return true;
    }
  }
#endif
  const size_t at = address - region.start;
#if CLSAN_HAS_SHORTCUTS
  size_t limit = use & CLSAN_STORES ? region.storable : region.loadable;
  if (use & CLSAN_LOADS && region.loadable < limit) limit = 0;
  if (__builtin_expect(at < (limit < size ? 0 : limit - size + 1), 1)) return true;
  if (space == __clsan_in_local) {
    __clsan_fault(launch.report, CLSAN_OUT_OF_BOUNDS, site, use, region.slot, (ptrdiff_t)at, size, region.start,
                  region.size, CLSAN_WORK_ITEM);
    return false;
  }
  if (__clsan_is_noted(at, size, use, region)) return true;
#endif
  return __clsan_judge(at, size, site, use, region.start, region.size, region.flags, region.slot, region.shadow,
                       region.shadow_offset, launch.report, launch.stamp, CLSAN_WORK_ITEM);
}

// Each of these returns the pointer, or one that makes the access at `offset` from it harmless.
#define CLSAN_CHECK(space, scratch)                                                                                \
  CLSAN_INLINE __##space void* __clsan_check_##space(const volatile __##space void* pointer, size_t offset,        \
                                                     size_t size, uint site, uint use, __clsan_region region,      \
                                                     __clsan_launch launch) {                                      \
    if (__clsan_allows((size_t)pointer + offset, size, site, use, __clsan_in_##space, region, launch))             \
      return (__##space void*)pointer;                                                                             \
    return (__##space void*)((scratch) - offset / CLSAN_ALIGNMENT * CLSAN_ALIGNMENT);                              \
  }                                                                                                                \
  CLSAN_INLINE __##space void* __clsan_advance_##space(size_t stride, size_t count, const __##space void* pointer) { \
    return (__##space void*)((const __##space uchar*)pointer + stride * count);                                    \
  }

CLSAN_CHECK(global, launch.report + (use & CLSAN_STORES ? CLSAN_SINK : CLSAN_ZEROS))
CLSAN_CHECK(local, launch.local_sink)
#if CLSAN_CONSTANT_SCRATCH
CLSAN_CHECK(constant, __clsan_zeros)
#endif

#if CLSAN_HAS_GENERIC
CLSAN_INLINE void* __clsan_check_generic(const volatile void* pointer, size_t offset, size_t size, uint site, uint use,
                                         __clsan_region region, __clsan_launch launch) {
#if CLSAN_LOOKS_UP
  if (region.space == __clsan_in_unknown) {
    region = __clsan_look_up((size_t)(__global void*)pointer + offset, size, use, __clsan_in_global, launch);
    if (region.space == __clsan_in_unknown)
      region = __clsan_look_up((size_t)(__local void*)pointer + offset, size, use, __clsan_in_local, launch);
    if (region.space == __clsan_in_unknown) __clsan_mark(launch.report + CLSAN_UNVERIFIED, launch.stamp);
  }
#endif
  if (region.space == __clsan_in_global &&
      !__clsan_allows((size_t)(__global void*)pointer + offset, size, site, use, __clsan_in_global, region, launch))
    return launch.report + (use & CLSAN_STORES ? CLSAN_SINK : CLSAN_ZEROS) - offset / CLSAN_ALIGNMENT * CLSAN_ALIGNMENT;
  if (region.space == __clsan_in_local &&
      !__clsan_allows((size_t)(__local void*)pointer + offset, size, site, use, __clsan_in_local, region, launch))
    return launch.local_sink - offset / CLSAN_ALIGNMENT * CLSAN_ALIGNMENT;
  return (void*)pointer;
}

CLSAN_INLINE void* __clsan_advance_generic(size_t stride, size_t count, const void* pointer) {
  return (void*)((const uchar*)pointer + stride * count);
}
#endif

#if CLSAN_HAS_COPIES
// How many elements an asynchronous copy may move: all or none. `use` and `stride` are those of the global side.
CLSAN_INLINE size_t __clsan_check_copy(size_t global_side, size_t local_side, size_t count, size_t element,
                                       size_t stride, uint site, uint use, __clsan_region global_region,
                                       __clsan_region local_region, __clsan_launch launch) {
  const size_t span = ((count - 1) * stride + 1) * element;
  if (count == 0 ||
      !__clsan_allows(global_side, span, site, use | CLSAN_BOUNDS_ONLY, __clsan_in_global, global_region, launch) ||
      !__clsan_allows(local_side, count * element, site, use ^ (CLSAN_LOADS | CLSAN_STORES), __clsan_in_local,
                      local_region, launch))
    return 0;
  const size_t pieces = get_local_id(0) || get_local_id(1) || get_local_id(2) ? 0 : stride == 1 ? 1 : count;
  for (size_t index = 0; index < pieces; ++index) {
    __clsan_allows(global_side + index * stride * element, stride == 1 ? span : element, site, use, __clsan_in_global,
                   global_region, launch);
  }
  return count;
}
#endif

CLSAN_INLINE bool __clsan_check_pixel(int x, int y, int z, int width, int height, int depth, uint site,
                                      __clsan_region image, __clsan_launch launch) {
  if ((uint)x < (uint)width && (uint)y < (uint)height && (uint)z < (uint)depth) return true;
  __clsan_fault(launch.report, CLSAN_OUTSIDE_IMAGE, site, CLSAN_STORES, image.slot, x, y, z, 0, CLSAN_WORK_ITEM);
  return false;
}
