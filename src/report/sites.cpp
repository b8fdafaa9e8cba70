#include "report/sites.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <span>

#include "report/hash.h"
#include "report/kernel_frame.h"

namespace clsan::report {
namespace {

// What stands between the user's code and OpenCL or memory. All are globs.
constexpr std::array kInterpreterModuleNames{"python", "python[0-9]*", "libpython[0-9]*"};
constexpr std::array kSystemModuleNames{"libc.so*",      "libc-[0-9]*",     "libm.so*",     "libpthread[.-]*",
                                        "ld-linux*",     "linux-vdso*",     "libgcc_s*",    "libstdc++*",
                                        "libc++*",       "libOpenCL[.-]*",  "libffi[.-]*",  "lib[at]san.so*",
                                        "libclang_rt.*", "libjemalloc.so*", "libtcmalloc*", "libclsan.so*"};
constexpr std::array kBindingPaths{"*-packages/pyopencl[/.]*", "*-packages/numpy[/.]*", "*-packages/pytools/*",
                                   "*/lib-dynload/*"};
constexpr std::array kLibraryHeaders{"/usr/include/*", "*/include/c++/*", "*/lib/gcc/*/include/*",
                                     "*/lib/clang/*/include/*", "*/boost/compute/*"};
constexpr std::array kBindingHeaderNames{"opencl.hpp", "cl.hpp", "cl2.hpp"};
constexpr std::array kLibraryFunctions{"std::*", "__gnu_cxx::*", "cl::*", "boost::compute::*", "_start"};
constexpr std::array kPythonLibraryFiles{"*/lib/python[0-9]*", "*/lib64/python[0-9]*", "<*>"};
constexpr std::array kPythonUserFiles{"*-packages/*", "<string>", "<stdin>", "<ipython*>", "<python-input*>"};

constexpr std::array kRunnerFunctions{"testing::*", "RUN_ALL_TESTS",       "Catch::*",
                                      "doctest::*", "boost::unit_test::*", "boost::execution_monitor::*"};
constexpr std::array kRunnerPaths{"*/_pytest/*",        "*-packages/pytest/*",  "*/pluggy/*",
                                  "*-packages/xdist/*", "*-packages/execnet/*", "*/python[0-9]*/unittest/*",
                                  "<frozen runpy>",     "*/bin/pytest*",        "*/googletest/src/*",
                                  "*/include/gtest/*",  "*/boost/test/*",       "*/libgtest*",
                                  "*/libCatch2*",       "*/libboost_unit_test*"};

bool matches_any(const std::string& text, std::span<const char* const> globs) {
  return std::ranges::any_of(globs, [&](const char* glob) { return fnmatch(glob, text.c_str(), 0) == 0; });
}

bool name_matches_any(const std::string& path, std::span<const char* const> globs) {
  return matches_any(std::string(base_name(path)), globs);
}

// A stack with none of the user's code is known by its innermost frame on the host.
Frame site_of(const Frames& frames) {
  const auto site = std::ranges::find_if(frames, &Frame::site);
  if (site != frames.end()) return *site;
  const auto innermost = std::ranges::find(frames, false, &Frame::kernel);
  return innermost == frames.end() ? Frame{} : *innermost;
}

std::string to_hex(std::uint64_t number) {
  std::string digits(16, '0');
  for (std::size_t at = digits.size(); number != 0; number /= 16) digits[--at] = "0123456789abcdef"[number % 16];
  return digits;
}

}  // namespace

bool is_python_interpreter(const Frame& frame) { return name_matches_any(frame.module, kInterpreterModuleNames); }

bool is_users_code(const Frame& frame) {
  if (frame.python)
    return !matches_any(frame.file, kBindingPaths) &&
           (matches_any(frame.file, kPythonUserFiles) || !matches_any(frame.file, kPythonLibraryFiles));
  if (frame.module.empty() || is_python_interpreter(frame) || name_matches_any(frame.module, kSystemModuleNames) ||
      matches_any(frame.module, kBindingPaths))
    return false;
  if (frame.file.empty()) return !matches_any(frame.function, kLibraryFunctions);
  return !matches_any(frame.file, kLibraryHeaders) && !name_matches_any(frame.file, kBindingHeaderNames);
}

bool is_test_runner(const Frame& frame) {
  if (frame.kernel) return false;
  return matches_any(frame.function, kRunnerFunctions) || matches_any(frame.file, kRunnerPaths) ||
         matches_any(frame.module, kRunnerPaths);
}

void mark_site(Frames& frames) {
  if (const auto site = std::ranges::find_if(frames, is_users_code); site != frames.end()) site->site = true;
}

std::string site_key(const Frames& frames) {
  const Frame site = site_of(frames);
  return site.file.empty() ? site.module + '+' + to_hex(site.offset) : site.file + ':' + std::to_string(site.line);
}

std::string kernel_key(const Frames& frames) {
  const Frame* kernel = kernel_frame_of(frames);
  if (kernel == nullptr) return {};
  // Without the folder: programs unpack their headers into temporary ones.
  return '\n' + std::string(base_name(kernel->file)) + ':' + std::to_string(kernel->line) + '\n' + kernel->function +
         '\n' + kernel->source;
}

std::string fingerprint(std::string_view rule, const Frames& main, const Frames& first_related) {
  std::string identity(rule);
  for (const Frame& site : {site_of(main), site_of(first_related)})
    identity.append("\n")
        .append(site.function)
        .append("\n")
        .append(base_name(site.file.empty() ? site.module : site.file));
  const std::array kernels{kernel_frame_of(main), kernel_frame_of(first_related)};
  if (kernels[0] != nullptr || kernels[1] != nullptr)
    for (const Frame* kernel : kernels)
      identity += kernel != nullptr ? '\n' + kernel->function + '\n' + kernel->source : "\n\n";
  return to_hex(hash_bytes(identity));
}

std::string fingerprint(std::string_view rule, std::span<const ResolvedSide> sides) {
  return fingerprint(rule, sides[0].frames, deciding_sides(sides).size() > 1 ? sides[1].frames : Frames{});
}

}  // namespace clsan::report
