#include "watch/known_code.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>

#include <atomic>
#include <map>
#include <memory>

namespace clsan::watch {
namespace {

struct Named {
  const char* name;
  Function function;
};

constexpr Named kOfLibc[] = {
    {"memcpy", Function::copies},
    {"memmove", Function::copies},
    {"mempcpy", Function::copies},
    {"memset", Function::fills},
    {"memcmp", Function::compares},
    {"__memcmpeq", Function::compares},
    {"strlen", Function::reads_string},
    {"strcmp", Function::reads_string},
    {"puts", Function::reads_string},
    // Waits, after which the signals are looked at again, and clocks, which try again if they are slow.
    {"clock_nanosleep", Function::opaque},
    {"poll", Function::opaque},
    {"select", Function::opaque},
    {"pthread_cond_wait", Function::opaque},
    {"pthread_create", Function::opaque},
    {"clock_gettime", Function::opaque},
    {"gettimeofday", Function::opaque},
    {"execve", Function::leads_to_exec},
    {"execvpe", Function::leads_to_exec},  // where execvp and execlp search the path
    {"close", Function::leads_to_exec},
    {"dup2", Function::leads_to_exec},
    {"setsid", Function::leads_to_exec},
    {"setpgid", Function::leads_to_exec},
    {"chdir", Function::leads_to_exec},
    // A frame of clsan's must not be under one that returns twice, nor in the stack of a crash.
    {"__sigsetjmp", Function::unsteppable},
    {"_setjmp", Function::unsteppable},
    {"setjmp", Function::unsteppable},
    {"getcontext", Function::unsteppable},
    {"swapcontext", Function::unsteppable},
    {"vfork", Function::unsteppable},
    {"dlopen", Function::unsteppable},
    {"abort", Function::exits},
    {"__assert_fail", Function::exits},
    {"exit", Function::exits},
    {"quick_exit", Function::exits},
};

// Whichever definition the program gets. No trap is to come inside an allocator, which may hold its locks.
constexpr Named kOfAnyLibrary[] = {
    {"_Znwm", Function::opaque},   {"_Znam", Function::opaque},  {"_ZdlPv", Function::opaque},
    {"_ZdlPvm", Function::opaque}, {"_ZdaPv", Function::opaque}, {"dlsym", Function::unsteppable},
};

struct KnownCode {
  std::map<std::uintptr_t, Function> functions;
  Range libc;
  Range linker;
  Range own;
};
constinit std::atomic<const KnownCode*> known;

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
    return found.empty() ? 0 : 1;
  };
  dl_iterate_phdr(look, &search);
  return search.found;
}

}  // namespace

void find_known_code(std::span<const char* const> hooks) {
  auto code = std::make_unique<KnownCode>();
  const auto add = [&](void* library, Named named) {
    if (const void* found = dlsym(library, named.name)) code->functions.emplace(address_of(found), named.function);
  };
  void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  for (const Named named : kOfLibc) add(libc, named);
  for (const Named named : kOfAnyLibrary) add(RTLD_DEFAULT, named);
  for (const char* name : hooks) add(RTLD_DEFAULT, {name, Function::opaque});
  code->libc = code_around(dlsym(libc, "exit"));
  code->linker = code_around(dlsym(libc, "__tls_get_addr"));
  code->own = code_around(reinterpret_cast<const void*>(&find_known_code));
  dlerror();
  // Two threads can make their first call at once.
  if (const KnownCode* none = nullptr; known.compare_exchange_strong(none, code.get())) std::ignore = code.release();
}

Function function_at(std::uintptr_t pc) {
  const auto& functions = known.load()->functions;
  const auto found = functions.find(pc);
  return found == functions.end() ? Function::unknown : found->second;
}

bool is_system_code(std::uintptr_t pc) { return known.load()->libc.contains(pc) || is_linker_code(pc); }

bool is_linker_code(std::uintptr_t pc) { return known.load()->linker.contains(pc); }

bool is_own_code(std::uintptr_t pc) { return known.load()->own.contains(pc); }

}  // namespace clsan::watch
