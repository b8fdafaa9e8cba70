#include "watch/watchpoints.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <cerrno>
#include <span>
#include <tuple>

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

// Of libc and the dynamic linker, and the functions there that are exact all the same.
constinit std::array<Range, 2> inexact_code{};
constinit std::array<const void*, 3> exact_functions{};

Range code_around(const void* function) {
  struct Search {
    std::uintptr_t address;
    Range found;
  } search{address_of(function)};
  const auto look = [](dl_phdr_info* module, std::size_t, void* erased) {
    auto& [address, found] = *static_cast<Search*>(erased);
    for (const auto& header : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const Range segment = Range::of(module->dlpi_addr + header.p_vaddr, header.p_memsz);
      if (header.p_type == PT_LOAD && segment.contains(address)) found = segment;
    }
    return 0;
  };
  dl_iterate_phdr(look, &search);
  return search.found;
}

}  // namespace

void Watchpoints::close_file(const Slot& slot) {
  // If the program closed the file, its number is no longer clsan's to use.
  if (ioctl(slot.file, PERF_EVENT_IOC_DISABLE, 0) == 0) syscall(SYS_close, slot.file);
}

// Each watchpoint is an open file, and the program needs those too.
bool Watchpoints::make_room_for_a_file() {
  constexpr std::size_t kMostFiles = 128;
  constexpr std::size_t kShareOfLimit = 16;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  if (slots_.size() < std::min<std::size_t>(kMostFiles, limit.rlim_cur / kShareOfLimit)) return true;
  const auto idle =
      std::ranges::find_if(slots_, [](const Slot& slot) { return !slot.owner && slot.thread != thread_id(); });
  if (idle == slots_.end()) return false;
  close_file(*idle);
  slots_.erase(idle);
  return true;
}

Watchpoints::Slot* Watchpoints::choose_slot(Range word, bool stores_only, const void* owner, Rank rank) {
  const auto first_choice = [&](auto accept) {
    Slot* chosen = nullptr;
    for (Slot& slot : slots_) {
      if (slot.thread != thread_id() || !accept(slot)) continue;
      if (!chosen || std::tie(slot.rank, slot.age) < std::tie(chosen->rank, chosen->age)) chosen = &slot;
    }
    return chosen;
  };
  const auto is_set_up = [&](const Slot& slot) {
    return !slot.owner && slot.bytes == word && slot.stores_only == stores_only;
  };
  if (Slot* same = first_choice(is_set_up)) return same;
  const std::size_t count = std::ranges::count(slots_, thread_id(), &Slot::thread);
  if (count == 0 && signal_is_blocked(SIGTRAP)) return nullptr;
  if (count < arch::kWatchpoints && make_room_for_a_file()) return &slots_.emplace_back(Slot{.thread = thread_id()});
  if (Slot* idle = first_choice([](const Slot& slot) { return !slot.owner; })) return idle;
  return first_choice([&](const Slot& slot) { return slot.owner != owner && slot.rank <= rank; });
}

bool Watchpoints::arm(const void* owner, Range word, bool stores_only, Rank rank) {
  Slot* slot = choose_slot(word, stores_only, owner, rank);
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
    close_file(*slot);
    *slot = Slot{.thread = slot->thread, .age = slot->age};
    return false;
  }
  slot->owner = owner;
  slot->rank = rank;
  slot->bytes = word;
  slot->stores_only = stores_only;
  if (stores_only) slot->stores = hits_of(slot->file);
  return true;
}

bool Watchpoints::watch(const void* owner, Range within, std::uintptr_t address, Rank rank, bool tell_stores) {
  if (problem_) return false;
  const Range word = word_at(within, address);
  const auto same = [&](const Slot& slot) {
    return slot.owner == owner && slot.bytes == word && slot.thread == thread_id() && !slot.stores_only;
  };
  if (std::ranges::any_of(slots_, same)) return true;
  return (!tell_stores || arm(owner, word, true, rank)) && arm(owner, word, false, rank);
}

void Watchpoints::watch_stores(const void* owner, Range within, std::uintptr_t address) {
  if (!problem_ && !within.empty()) arm(owner, word_at(within, address), true, Rank::spare);
}

void Watchpoints::unwatch(const void* owner) {
  for (Slot& slot : slots_) {
    if (slot.owner != owner) continue;
    ioctl(slot.file, PERF_EVENT_IOC_DISABLE, 0);
    slot.owner = nullptr;
    slot.rank = Rank::spare;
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

std::optional<Watchpoints::Hit> Watchpoints::hit(std::uintptr_t address) {
  std::optional<Hit> found;
  for (Slot& slot : slots_) {
    if (!slot.owner || slot.thread != thread_id() || !slot.bytes.contains(address)) continue;
    if (!found) found = Hit{slot.owner, slot.bytes};
    if (!slot.stores_only) continue;
    const std::uint64_t stores = hits_of(slot.file);
    found->store = stores != slot.stores;
    slot.stores = stores;
  }
  return found;
}

void Watchpoints::find_inexact_code() {
  // Looked up in libc itself: the address that the linker gives may be a stub in the executable.
  void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  exact_functions = {dlsym(libc, "memcpy"), dlsym(libc, "memmove"), dlsym(libc, "memset")};
  inexact_code = {code_around(exact_functions[0]), code_around(dlsym(libc, "__tls_get_addr"))};
}

bool Watchpoints::loads_exactly(std::uintptr_t pc) {
  return std::ranges::none_of(inexact_code, [&](Range code) { return code.contains(pc); }) ||
         std::ranges::count(exact_functions, _Unwind_FindEnclosingFunction(reinterpret_cast<void*>(pc))) > 0;
}

void Watchpoints::thread_ended() {
  std::erase_if(slots_, [](const Slot& slot) {
    if (slot.thread != thread_id()) return false;
    close_file(slot);
    return true;
  });
}

void Watchpoints::forget_after_fork() { slots_.clear(); }

}  // namespace clsan::watch
