#include "watch/watchpoints.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <cerrno>

#include "arch/machine.h"
#include "watch/signals.h"
#include "watch/threads.h"

namespace clsan::watch {
namespace {

Range word_at(Range within, std::uintptr_t address) {
  for (std::size_t width = arch::kWatchpointWidth;; width /= 2) {
    const Range word = Range::of(address / width * width, width);
    if (width == 1 || within.contains(word)) return word;
  }
}

perf_event_attr attributes(Range word, bool stores_only) {
  perf_event_attr wanted{};
  wanted.type = PERF_TYPE_BREAKPOINT;
  wanted.size = sizeof wanted;
  wanted.bp_type = stores_only ? HW_BREAKPOINT_W : HW_BREAKPOINT_RW;
  wanted.bp_addr = word.begin;
  wanted.bp_len = word.size();
  wanted.sample_period = 1;
  wanted.sigtrap = 1;
  wanted.sig_data = kWatchpointTag;
  wanted.remove_on_exec = 1;
  wanted.exclude_kernel = 1;
  wanted.exclude_hv = 1;
  return wanted;
}

std::uint64_t hits_of(int file) {
  std::uint64_t count = 0;
  syscall(SYS_read, file, &count, sizeof count);
  return count;
}

const char* explain_refusal(int error) {
  if (error == EPERM || error == EACCES) {
    return "perf_event_open is denied; allow it with `docker run --cap-add PERFMON` or "
           "`sysctl kernel.perf_event_paranoid=2`";
  }
  return "this kernel or virtual machine offers no hardware watchpoints with signals; they need Linux 5.13";
}

}  // namespace

Watchpoints::Slot* Watchpoints::choose_slot(Range word, bool stores_only, const void* owner, bool evict) {
  Slot* idle = nullptr;
  Slot* oldest = nullptr;
  std::size_t count = 0;
  for (Slot& slot : slots_) {
    if (slot.thread != thread_id()) continue;
    ++count;
    if (!slot.owner && slot.bytes == word && slot.stores_only == stores_only) return &slot;
    if (!slot.owner && (!idle || slot.age < idle->age)) idle = &slot;
    if (slot.owner && slot.owner != owner && (!oldest || slot.age < oldest->age)) oldest = &slot;
  }
  if (count == 0 && signal_is_blocked(SIGTRAP)) return nullptr;
  if (count < arch::kWatchpoints) return &slots_.emplace_back(Slot{.thread = thread_id()});
  return idle ? idle : evict ? oldest : nullptr;
}

bool Watchpoints::arm(const void* owner, Range word, bool stores_only, bool evict) {
  Slot* slot = choose_slot(word, stores_only, owner, evict);
  if (!slot) return false;
  perf_event_attr wanted = attributes(word, stores_only);
  bool armed = false;
  if (slot->file < 0) {
    slot->file = static_cast<int>(syscall(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    armed = slot->file >= 0;
    if (!armed && errno != ENOSPC && errno != EMFILE) problem_ = explain_refusal(errno);
  } else if (slot->bytes == word && slot->stores_only == stores_only) {
    armed = ioctl(slot->file, PERF_EVENT_IOC_ENABLE, 0) == 0;
  } else {
    armed = ioctl(slot->file, PERF_EVENT_IOC_MODIFY_ATTRIBUTES, &wanted) == 0;
  }
  slot->age = ++armings_;
  if (!armed) {
    // If the program closed the file, its number is no longer clsan's to use.
    *slot = Slot{.thread = slot->thread, .age = slot->age};
    return false;
  }
  slot->owner = owner;
  slot->bytes = word;
  slot->stores_only = stores_only;
  if (stores_only) slot->stores = hits_of(slot->file);
  return true;
}

bool Watchpoints::watch(const void* owner, Range within, std::uintptr_t address, bool evict, bool tell_stores) {
  if (problem_) return false;
  const Range word = word_at(within, address);
  const auto same = [&](const Slot& slot) { return slot.owner == owner && slot.bytes == word; };
  if (std::ranges::any_of(slots_, same)) return true;
  return (!tell_stores || arm(owner, word, true, evict)) && arm(owner, word, false, evict);
}

void Watchpoints::watch_stores(const void* owner, Range within, std::uintptr_t address) {
  if (!problem_ && !within.empty()) arm(owner, word_at(within, address), true, false);
}

void Watchpoints::unwatch(const void* owner) {
  for (Slot& slot : slots_) {
    if (slot.owner != owner) continue;
    ioctl(slot.file, PERF_EVENT_IOC_DISABLE, 0);
    slot.owner = nullptr;
  }
}

bool Watchpoints::hand_over(const void* from, const void* to) {
  bool any = false;
  for (Slot& slot : slots_) {
    if (slot.owner != from || slot.thread != thread_id()) continue;
    slot.owner = to;
    slot.age = ++armings_;
    any = true;
  }
  return any;
}

std::optional<Watchpoints::Hit> Watchpoints::hit(int thread, std::uintptr_t address) {
  std::optional<Hit> found;
  for (Slot& slot : slots_) {
    if (!slot.owner || slot.thread != thread || !slot.bytes.contains(address)) continue;
    if (!found) found = Hit{slot.owner, slot.bytes};
    if (!slot.stores_only) continue;
    const std::uint64_t stores = hits_of(slot.file);
    found->store = stores != slot.stores;
    slot.stores = stores;
  }
  return found;
}

bool Watchpoints::loads_exactly(std::uintptr_t pc) {
  const auto module_of = [](const void* address) {
    Dl_info info{};
    dladdr(address, &info);
    return info.dli_fbase;
  };
  void* const place = reinterpret_cast<void*>(pc);
  const void* const module = module_of(place);
  if (module == reinterpret_cast<void*>(getauxval(AT_BASE))) return false;
  // Looked up in libc itself: the address that the linker gives may be a stub in the executable.
  static void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  static const std::array exact{dlsym(libc, "memcpy"), dlsym(libc, "memmove"), dlsym(libc, "memset")};
  return module != module_of(exact[0]) || std::ranges::count(exact, _Unwind_FindEnclosingFunction(place)) > 0;
}

void Watchpoints::thread_ended() {
  std::erase_if(slots_, [](const Slot& slot) {
    if (slot.thread != thread_id()) return false;
    if (ioctl(slot.file, PERF_EVENT_IOC_DISABLE, 0) == 0) close(slot.file);
    return true;
  });
}

void Watchpoints::forget_after_fork() { slots_.clear(); }

}  // namespace clsan::watch
