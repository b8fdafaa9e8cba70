#include <gmock/gmock.h>

#include "tests/report/temporary_folder.h"

namespace clsan::report {
namespace {

using testing::HasSubstr;
using testing::Not;

// ctypes releases the GIL round each call, as PyOpenCL does.
constexpr const char* kHelpers = R"(
import ctypes, sys
probe = ctypes.CDLL(sys.argv[1])
probe.probe_describe.restype = ctypes.c_char_p
probe.probe_guarded_page.restype = ctypes.c_void_p
capture = probe.probe_capture
def show(stack):
    sys.stdout.buffer.write(probe.probe_describe(stack))
)";

// Tries the python3 that is first on PATH.
class Python : public InTemporaryFolder {
 protected:
  std::string run(const std::string& script, const std::string& name = "user.py") {
    write("helpers.py", kHelpers);
    write(name, "from helpers import *\n" + script);
    EXPECT_EQ(std::system(("python3 " + name + " '" PROBE "' > output").c_str()), 0);
    return contents_of("output");
  }
};

TEST_F(Python, TheSiteIsTheUsersLinePastTheBinding) {
  write("site-packages/pyopencl/__init__.py", "def enqueue(call):\n    return call()\n");
  const std::string output = run(R"(sys.path.insert(0, "site-packages")
import pyopencl
def fetch():
    pass
    return pyopencl.enqueue(capture)
show(fetch()))");
  EXPECT_THAT(output, HasSubstr("enqueue __init__.py:2\n*fetch user.py:6\n<module> user.py:7\n"));
  EXPECT_THAT(output, Not(HasSubstr("_PyEval_")));
}

TEST_F(Python, LinesOnOneNativeStackAreToldApart) {
  run(R"(for _ in range(100):
    first = capture()
    second = capture()
    assert first != second
    assert probe.probe_describe(second).count(b"*<module> user.py:4\n") == 1)");
}

TEST_F(Python, CodeAtAReusedAddressIsToldApart) {
  run(R"(for line in range(1, 50):
    exec(compile("\n" * line + 'stack = capture()', "made.py", "exec"))
    assert b"*<module> made.py:%d\n" % (line + 1) in probe.probe_describe(stack))");
}

TEST_F(Python, FollowsThreadsGeneratorsAndCallsThroughC) {
  EXPECT_THAT(run(R"(import threading
def values():
    yield capture()
class Work:
    def __init__(self):
        show(list(values())[0])
threading.Thread(target=lambda: Work()).start())"),
              HasSubstr("*values user.py:4\n__init__ user.py:7\n<lambda> user.py:8\nrun threading.py:"));
}

TEST_F(Python, AFaultHasPythonFrames) {
  EXPECT_THAT(run(R"(def peek(address):
    return ctypes.c_char.from_address(address).value
peek(probe.probe_guarded_page())
show(probe.probe_fault_stack()))"),
              HasSubstr("*peek user.py:3\n<module> user.py:4\n"));
}

TEST_F(Python, NamesBecomeUtf8) {
  EXPECT_THAT(run("def größe(): return capture()\ndef 计算(): return größe()\nshow(计算())", "🙂.py"),
              HasSubstr("*größe 🙂.py:2\n计算 🙂.py:3\n"));
}

TEST_F(Python, CallsFromDestructorsDeepRecursionAndExitAreSafe) {
  run(R"(class Holder:
    def __del__(self, capture=capture):
        assert capture() != 0
def recurse(depth):
    held = Holder()
    return recurse(depth - 1) if depth else capture()
assert probe.probe_describe(recurse(300)).count(b"recurse user.py:7\n") == 32
until_exit = Holder())");
}

}  // namespace
}  // namespace clsan::report
