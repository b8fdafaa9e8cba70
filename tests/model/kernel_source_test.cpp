#include "model/kernel_source.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace clsan::model {
namespace {

using enum PointerUse;
using Uses = std::vector<PointerUse>;

Uses use_of_p(const std::string& body, const std::string& prelude = "") {
  return scan_pointer_uses(prelude + "\nkernel void k(global T* p) {\n" + body + "\n}", "k");
}

void expect_all(PointerUse use, std::initializer_list<const char*> bodies, const std::string& prelude = "") {
  for (const char* body : bodies) EXPECT_EQ(use_of_p(body, prelude), Uses{use}) << body;
}

TEST(KernelSource, GivesOneEntryPerParameter) {
  const char* source = R"(
    kernel void other(global float* out) { out[0]++; }
    kernel void add(global float* a, global float* b, global float* out, global float* spare, int n);
    __kernel __attribute__((reqd_work_group_size(8, 1, 1)))
    void add(global float* a, global float* const restrict b, global float* out __attribute__((aligned(16))),
             global float* spare, int n) __attribute__((vec_type_hint(float4))) {
      size_t i = get_global_id(0);
      if (i < n) out[i] = a[i] * b[i];
    })";
  EXPECT_EQ(scan_pointer_uses(source, "add"), (Uses{only_loads, only_loads, only_stores, unused, unclear}));
}

TEST(KernelSource, RecognisesLoads) {
  expect_all(only_loads, {"x = p[i];", "x += *p;", "x = p->a + p[1].b.c;", "x = p[p[0]];", "q[p[i]] = 1;",
                          "x = p[i][j];", "if (p[i] == 1) ++x;", "x = y & p[i];", "x = y * p[i] * 2;",
                          "x = (float)(p[i]);", "x = sqrt(convert_float(p[i]));", "x = (*p).a;", "x = vload4(i, p);",
                          "x = vload_half(0, p + i);", "x = vload4(0, &p[i]);", "vstore4(p[0], 0, q);",
                          "x = c ? p[0] : -p[1];", "#pragma unroll\nfor (;;) x += p[i];"});
}

TEST(KernelSource, RecognisesStores) {
  expect_all(only_stores, {"p[i] = 1;", "*p = 1;", "p->a = 1;", "p[i].a.b = 1;", "if (c) *p = 1; else p[1] = 2;",
                           "(p[i]) = 1;", "(*p).a = 1;", "vstore4(x, i, p);", "vstore_half_rte(f(a, b), 0, p + i);",
                           "q[0] = p[0] = 1;", "#if A\np[0] = 1;\n#else\np[1] = 1;\n#endif"});
}

TEST(KernelSource, CallsEverythingElseUnclear) {
  expect_all(unclear, {"p[i] += 1;",
                       "p[i] <<= 1;",
                       "p[i]++;",
                       "--p[i];",
                       "++*p;",
                       "(p[i])++;",
                       "++(p[i]);",
                       "x = *p++;",
                       "p[0] = p[1];",
                       "q = p;",
                       "p = q;",
                       "p += 4; x = *p;",
                       "f(p);",
                       "q = &p[i];",
                       "q = &(p[i]);",
                       "q = (global int*)&p[i];",
                       "atomic_inc(&p[0]);",
                       "atomic_inc(p);",
                       "((global int*)p)[0] = 1;",
                       "*(p + 1) = 1;",
                       "p[i][j] = 1;",
                       "p->next->a = 1;",
                       "*p[i] = 1;",
                       "{ int* p = q; }",
                       "{ int a, *p = q; }",
                       "{ int p[4]; }",
                       "p[i] OP 1;",
                       "vstore4(x, p - q, q);",
                       "int& r = p[i];",
                       "p[i].clear();",
                       "x = p[0]\n#if A\n++\n#endif\n;"});
}

TEST(KernelSource, SkipsCommentsStringsAndMembers) {
  expect_all(unused, {"// p[0] = 1;", "/* p[0] = 1; } */", R"(printf("\"p[0] = } %d", '"');)", "s.p = t->p;",
                      "// goes on \\\r\n p[0] = 1;", "pp[0] = 0x1.p3f;"});
  expect_all(only_stores, {"p /* ] */ [0] \\\n = 1;", "c = '\\''; p[0] = c;"});
}

TEST(KernelSource, DistrustsWhatMayBeAMacro) {
  expect_all(unclear, {"SWAP(p[0], x);", "x = sqrt(unknown(1 + p[0]));", "PICK(a)(p[0]);"});
  expect_all(unclear, {"x = min(p[0], 1);"}, "#define min(a, b) (a = b)");
  expect_all(unclear, {"CLEAR;", "x = p[0];"}, "#define CLEAR \\\n p[0] = 0");
  expect_all(unclear, {"ALL;"}, "#define JOIN(a, b) a##b\n#define ALL JOIN(, q)[0] = 1");
  expect_all(only_loads, {"x = p[0] * SQUARE(y);"}, "#define SQUARE(p) ((p) * (p))\n#define JOIN(a, b) a##b");
  expect_all(unclear, {"STORE_RESULT;", "q = p->maybe_array;", "#include \"body.h\""}, "#include \"macros.h\"");
  expect_all(only_loads, {"x = p[0]; barrier(CLK_LOCAL_MEM_FENCE);"}, "#include \"macros.h\"");
}

TEST(KernelSource, TrustsFunctionsThatTakeValues) {
  expect_all(only_loads, {"x = twice(p[0]);"}, "int twice(int x) { return 2 * x; }");
  expect_all(unclear, {"twice(p[0]);"}, "void twice(int& x) { x *= 2; }");
}

TEST(KernelSource, KnowsThatArraysDecay) {
  const std::string type = "typedef struct { int n; float row[4]; float grid[2][2]; } T;";
  expect_all(unclear, {"q = p->row;", "q = p[0].grid[1];", "*p->row = 1;"}, type);
  expect_all(only_loads, {"x = p->row[0] + p[1].grid[0][1] + p->n;"}, type);
  expect_all(only_stores, {"p->grid[0][1] = 1;"}, type);
  expect_all(unclear, {"q = p[0];"}, "typedef float T[4];");
  EXPECT_EQ(scan_pointer_uses("kernel void k(global float (*p)[4]) { q = p[0]; }", "k"), Uses{unclear});
}

TEST(KernelSource, DoesNotTakeAMacroForTheName) {
  EXPECT_EQ(scan_pointer_uses("kernel void k(global int* p MORE) { p[0] = 1; }", "k"), Uses{unclear});
}

TEST(KernelSource, GivesNothingWithoutOnePlainDefinition) {
  for (const char* source :
       {"", "kernel void k(global int* p);", "kernel void other(global int* p) { k(p); }", "kernel void k(void) {}",
        "#if A\nkernel void k(global int* p) {}\n#else\nkernel void k(global int* p) { *p = 1; }\n#endif",
        "#if A\nkernel void k(global int* p)\n#else\nkernel void k(global int* q)\n#endif\n{ *p = 1; }",
        "kernel void k(global int* p\n#if A\n, int n\n#endif\n) {}", "kernel void k(ARGUMENTS) {}",
        "kernel void k(global int* p, IMAGE(src)) {}", "#define MORE , int n\nkernel void k(int m MORE, int* p) {}",
        "#define BEGIN {\nkernel void k(global int* p) { BEGIN } *p = 1; }", "kernel void k(global int* p) { (] }",
        "kernel void k(global int* p) { /* }", "kernel void k(global int* p) { <% } *p = 1; %>",
        "#define k other\nkernel void k(global int* p) {}"})
    EXPECT_EQ(scan_pointer_uses(source, "k"), Uses{}) << source;
}

TEST(KernelSource, CopesWithDeepNesting) {
  constexpr int kDepth = 100000;
  std::string subscripts;
  for (int i = 0; i < kDepth; ++i) subscripts += "p[(";
  subscripts += "0";
  for (int i = 0; i < kDepth; ++i) subscripts += ")]";
  EXPECT_EQ(use_of_p("x = " + subscripts + ";"), Uses{only_loads});
  EXPECT_EQ(use_of_p(std::string(kDepth, '(') + "*p" + std::string(kDepth, ')') + " = 1;"), Uses{only_stores});
}

TEST(KernelSource, NoNonsenseHidesAStore) {
  const std::vector<std::string> pieces{"p",      "(",   ")",  "[",  "]",  "*",  "&",   "->",         ".",
                                        ",",      "=",   ";",  "x",  "\"", "'",  "\n#", "\xff",       "vload4",
                                        "struct", "{ }", "//", "\\", "1",  "()", "[]",  "\n#define ", "typedef"};
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string body = "p[0] = 1;";
    for (unsigned count = random() % 10; count > 0; --count) body.append(" ").append(pieces[random() % pieces.size()]);
    for (const PointerUse use : use_of_p(body)) ASSERT_TRUE(use == only_stores || use == unclear) << body;
  }
}

}  // namespace
}  // namespace clsan::model
