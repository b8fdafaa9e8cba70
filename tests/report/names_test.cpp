#include <gtest/gtest.h>

#include "report/function_name.h"
#include "report/sites.h"
#include "report/text.h"

namespace clsan::report {
namespace {

Frame native(const char* function, const char* file, const char* module = "/home/me/app", int line = 1) {
  return {.function = function, .file = file, .line = line, .module = module};
}

Frame python(const char* file) { return {.function = "f", .file = file, .python = true}; }

TEST(FunctionName, IsTheQualifiedNameAlone) {
  EXPECT_EQ(function_name("main"), "main");
  EXPECT_EQ(function_name("decode.constprop.0"), "decode");
  EXPECT_EQ(function_name("_ZN5codec6decodeEPKfi.cold"), "codec::decode");
  EXPECT_EQ(function_name("_ZNK5codec5Frame4sizeEv"), "codec::Frame::size");
  EXPECT_EQ(function_name("_ZSt4copyIPiS0_ET0_T_S2_S1_"), "std::copy<int*, int*>");
  EXPECT_EQ(function_name("_ZN12_GLOBAL__N_13runEPFviE"), "(anonymous namespace)::run");
  EXPECT_EQ(function_name("_ZZ4mainENKUlvE_clEv"), "main::{lambda()#1}::operator()");
  EXPECT_EQ(function_name("_ZN1AnwEm"), "A::operator new");
  EXPECT_EQ(function_name("_Znonsense"), "_Znonsense");
}

TEST(Sites, SkipLibrariesAndBindings) {
  for (const Frame& frame :
       {native("memcpy", "../sysdeps/memmove.S", "/lib/x86_64-linux-gnu/libc.so.6"),
        native("clFinish", "", "/site-packages/pyopencl.libs/libOpenCL-1a2b.so.1.0.0"),
        native("copy", "/opt/gcc/include/c++/13/bits/stl_algobase.h"), native("std::copy<int>", ""),
        native("enqueueMapBuffer", "/home/me/vendor/CL/opencl.hpp"), native("cl::Event::wait", ""),
        native("", "", "/usr/lib/python3/dist-packages/pyopencl/_cl.cpython-311-x86_64-linux-gnu.so"),
        native("", "", "/usr/bin/python3.11"), python("/venv/lib/python3.12/site-packages/numpy/core/numeric.py"),
        python("<pyopencl invoker for 'inc'>"), python("/usr/lib/python3.11/contextlib.py"), Frame{}})
    EXPECT_FALSE(is_users_code(frame)) << frame.function << ' ' << frame.file << ' ' << frame.module;
}

TEST(Sites, AreInTheUsersCode) {
  for (const Frame& frame : {native("main", "/home/me/mycl.hpp"), native("", "", "/home/me/libcodec.so"),
                             python("/home/me/pyopencl/demo.py"), python("<string>"),
                             python("/venv/lib/python3.12/site-packages/mine/run.py")})
    EXPECT_TRUE(is_users_code(frame)) << frame.file << ' ' << frame.module;
}

TEST(Fingerprint, IgnoresLinesFoldersAndLibraryFrames) {
  const Frames here{native("fetch", "/a/decode.cpp", "/a/app", 10)};
  Frames there{native("memcpy", "", "/lib/libc.so.6"), native("fetch", "/b/decode.cpp", "/b/app2", 99)};
  mark_site(there);
  EXPECT_EQ(fingerprint("rule", here, here), fingerprint("rule", there, there));
  EXPECT_NE(site_key(here), site_key(there));
}

TEST(Fingerprint, DependsOnTheRuleAndBothSites) {
  const Frames one{native("fetch", "decode.cpp")};
  const Frames other{native("store", "decode.cpp")};
  EXPECT_NE(fingerprint("rule", one, one), fingerprint("other", one, one));
  EXPECT_NE(fingerprint("rule", one, one), fingerprint("rule", other, one));
  EXPECT_NE(fingerprint("rule", one, one), fingerprint("rule", one, other));
}

TEST(Printable, EscapesControlCharactersAndInvalidUtf8) {
  EXPECT_EQ(printable("größe 计 🙂"), "größe 计 🙂");
  EXPECT_EQ(printable("a\n\x1b[2J\x7f\xc2\x9b"), R"(a\x0a\x1b[2J\x7f\xc2\x9b)");
  EXPECT_EQ(printable("\xff\xc0\xaf\xed\xa0\x80\xe2\x82"), R"(\xff\xc0\xaf\xed\xa0\x80\xe2\x82)");
}

}  // namespace
}  // namespace clsan::report
