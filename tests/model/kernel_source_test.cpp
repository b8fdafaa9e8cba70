#include "model/kernel_source.h"

#include <gtest/gtest.h>

#include <random>
#include <string>

#include "model/build_options.h"
#include "model/type_sizes.h"

namespace clsan::model {
namespace {

using enum PointerUse;
using Uses = std::vector<PointerUse>;

Uses uses_in(const std::string& source, const char* kernel) {
  Uses uses;
  for (const ParameterUse& parameter : scan_pointer_uses(source, kernel)) uses.push_back(parameter.use);
  return uses;
}

bool stores_plainly(const std::string& body) {
  return scan_pointer_uses("kernel void k(global int* p, global int* r) {\n" + body + "\n}", "k").at(0).plainly_stored;
}

Uses use_of_p(const std::string& body, const std::string& prelude = "") {
  return uses_in(prelude + "\nkernel void k(global T* p) {\n" + body + "\n}", "k");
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
  EXPECT_EQ(uses_in(source, "add"), (Uses{only_loads, only_loads, only_stores, unused, unclear}));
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

TEST(KernelSource, TellsPlainStoresFromPossibleOnes) {
  for (const char* body : {"p[i] = p[j];", "p[i] += 1;", "p[i]++;", "--*p;", "atomic_inc(&p[i]);", "atom_add(p, 1);",
                           "vstore4(x, 0, p);", "global int* q = p + 1; q += 2; *q *= 2;"})
    EXPECT_TRUE(stores_plainly(body)) << body;
  for (const char* body : {"x = p[i];", "r[p[i]]++;", "x = *p++;", "x = i++ + p[0];", "unknown(p);", "atomic_load(p);",
                           "atomic_add(r, p[0]);", "global int* q = c ? p : r; *q = 1;", "p = r; *p = 1;",
                           "#if A\np[0] = 1;\n#endif", "{ int p[4]; p[0] = 1; }", "{ local int* p = tile; *p = 1; }"})
    EXPECT_FALSE(stores_plainly(body)) << body;
}

TEST(TypeSizes, KnowsScalarsAndVectors) {
  EXPECT_EQ(builtin_size("half"), 2);
  EXPECT_EQ(builtin_size("float3"), 16);
  EXPECT_EQ(builtin_size("ulong16"), 128);
  for (const char* type : {"", "bool", "size_t", "float5", "int32", "float4*", "char uchar"})
    EXPECT_EQ(builtin_size(type), 0) << type;
}

TEST(TypeSizes, LaysOutPlainDeclarations) {
  const char* source = R"(
    #pragma OPENCL EXTENSION cl_khr_fp64 : enable
    typedef double real;
    struct Pair { char tag; unsigned short count; };
    int helper(struct Pair pair) { struct Inner { int x; } inner; return 0; }
    typedef union { struct Pair pairs[3]; real value; } Either;
    typedef struct Body { char tag, grid[2][3]; float3 place; Either either; uchar last; } Body;)";
  EXPECT_EQ(declared_size(source, "real"), 8);
  EXPECT_EQ(declared_size(source, "struct Pair"), 4);
  EXPECT_EQ(declared_size(source, "Either"), 16);
  EXPECT_EQ(declared_size(source, "Body"), 64);
  EXPECT_EQ(declared_size(source, "struct Inner"), 0);
}

TEST(TypeSizes, GivesUpOnWhatCouldChangeTheLayout) {
  for (const char* source :
       {"typedef struct __attribute__((packed)) { char a; int b; } T;", "typedef struct { char a; int b; } PACKED T;",
        "typedef float T __attribute__((ext_vector_type(4)));", "#pragma pack(1)\ntypedef struct { char a; int b; } T;",
        "#define float double\ntypedef float T;", "#include <a.h>\ntypedef int T;", "#if A\ntypedef int T;\n#endif",
        "typedef struct { int a;\n#if A\nint b;\n#endif\n} T;", "typedef struct { int a[N]; } T;",
        "typedef struct { int a[010]; } T;", "typedef struct { int a : 3; } T;", "typedef struct { bool a; } T;",
        "typedef struct { global int* a; } T;", "typedef struct { long long a; } T;", "typedef int* T;",
        "typedef struct { int a; } T; typedef long T;", "typedef struct { int", "typedef"})
    EXPECT_EQ(declared_size(source, "T"), 0) << source;
}

TEST(KernelSource, CallsEverythingElseUnclear) {
  expect_all(unclear, {"p[i] += 1;",
                       "p[i] <<= 1;",
                       "p[i]++;",
                       "--p[i];",
                       "++*p;",
                       "(p[i])++;",
                       "++(p[i]);",
                       "p[0] = p[1];",
                       "q = p;",
                       "f(p);",
                       "q = &p[i];",
                       "q = &(p[i]);",
                       "q = (global int*)&p[i];",
                       "atomic_inc(&p[0]);",
                       "atomic_inc(p);",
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

TEST(KernelSource, SeesThroughCastsAndSums) {
  expect_all(only_loads, {"x = *(p + i);", "x = *(i * n + p);", "x = ((global int4*)p)[i];", "x = *(global int*)p;",
                          "x = ((global T*)((global char*)p + at))->a;", "x = *(global int4*)&p[i];",
                          "x = (p + f(a, b) - 1)[i];", "x = (c ? p : q)[i];", "x = *p++;", "x = *--p;",
                          "p += 4; x = *p;", "p = p + n; x = p[0];", "x = vload4(0, (global int*)p + i);",
                          "if (p && p != q) x = *p;", "async_work_group_copy(tile, p + i, n, 0);"});
  expect_all(only_stores, {"((global int*)p)[0] = 1;", "*(p + 1) = 1;", "*p++ = 1;", "*(global int*)&p[i] = 1;",
                           "(&p[i])->a = 1;", "*(c ? q : p) = 1;", "async_work_group_copy(p, tile, n, 0);"});
  expect_all(unclear, {"(*(p + 1))++;", "++*(global int*)p;", "++((global int*)p)[0];", "x = (ulong)p;",
                       "atomic_inc((global int*)p + 1);", "(p += 1)[0] = 1;", "x = p++;", "return p;"});
}

TEST(KernelSource, FollowsDerivedPointers) {
  const std::string derive = "global T* q = (global T*) ((global char*) p + offset); ";
  EXPECT_EQ(use_of_p(derive), Uses{unused});
  EXPECT_EQ(use_of_p(derive + "z[i] = a * ((float) q[i]);"), Uses{only_loads});
  EXPECT_EQ(use_of_p(derive + "q[i] = 1;"), Uses{only_stores});
  EXPECT_EQ(use_of_p(derive + "q[i] += 1;"), Uses{unclear});
  EXPECT_EQ(use_of_p(derive + "q[i] = p[i];"), Uses{unclear});
  expect_all(only_loads, {"global T *q = &p[i], *r = q + 1; x = *r;", "global T* q; if (c) q = p; x = *q;",
                          "for (global T* q = p; q < p + n; ++q) x += *q;", "global const T* q = p; unknown(q);",
                          "{ global T* q = p; x = *q; } { global T* q = p + 1; x = *q; }"});
  expect_all(only_stores, {"global T* q = c ? p : r; *q = 1;", "T* q = 0; for (;;) { if (q) *q = 1; q = p; }",
                           "global T *q = p, *r = q; q = r; r[0] = 1;"});
}

TEST(KernelSource, LosesNoStoreThroughAPointerThatEscapes) {
  expect_all(unclear, {"global T* q = p; unknown(q);", "global T* q = p; s.member = q;", "global T* q; s.q = p;",
                       "global T* q = p; global T** r = &q;", "global T* all[] = {p, q};", "global T* all[] = {q, p};",
                       "global T* q; r = q = p;", "global T* q; (q = p)[0] = 1;", "global T* q; *q = p;",
                       "global T* const q = p; unknown(q);", "{ const T* q; } { T* q = p; unknown(q); }"});
  expect_all(unclear, {"global T* q = p; CLEAR;"}, "#define CLEAR q[0] = 0");
  expect_all(unclear, {"global T* q = p; FOR_ALL *q = 0;"}, "#define FOR_ALL for (;;)");
}

TEST(KernelSource, FollowsPointersIntoFunctions) {
  const std::string functions = R"(
    T get(global T* from, int i) { return from[i]; }
    void put(int i, global T* to) { to[i] = 1; }
    void move(global T* to, global T* from) { put(get(from, 0), to + 1); }
    void look(global const T* at) { unknown(at); }
    global T* row(global T* all) { return all + 4; }
    void again(global T* a) { x = *a; again(a + 1); })";
  expect_all(only_loads, {"x = get(p, 1);", "move(q, &p[i]);", "look(p);", "again(p);"}, functions);
  expect_all(only_stores, {"put(0, p);", "move(p + f(a, b), q);"}, functions);
  expect_all(unclear, {"move(p, p);", "row(p)[0] = 1;", "put(p, q);", "get(q, 1, p);"}, functions);
}

TEST(KernelSource, SeesMacrosFromBuildOptions) {
  EXPECT_EQ(BuildOptions("-w -DA -D B=2  -DC=\"x + y\" -I include -D").definitions,
            "#define A 1\n#define B 2\n#define C x + y\n");
  expect_all(unclear, {"OUTPUT[0] = p[0];"}, BuildOptions("-DOUTPUT=p").definitions);
  expect_all(unclear, {"x = min(p[0], 1);"}, BuildOptions("'-Dmin(a,b)=(a = b)'").definitions);
  expect_all(only_loads, {"OUTPUT[0] = p[0];"}, BuildOptions("-DOUTPUT=q").definitions);
}

TEST(KernelSource, CopesWithLongChains) {
  constexpr int kLength = 20000;
  std::string pointers = "T* q0 = p;";
  std::string functions = "void f0(T* a) { *a = 1; }";
  std::string sum = "x = p";
  for (int i = 1; i <= kLength; ++i) {
    const std::string number = std::to_string(i);
    const std::string previous = std::to_string(i - 1);
    pointers.append("T* q").append(number).append(" = q").append(previous).append(" + 1;");
    functions.append("void f").append(number).append("(T* a) { f").append(previous).append("(a); }");
    sum += " + p";
  }
  EXPECT_EQ(use_of_p(pointers + "*q" + std::to_string(kLength) + " = 1;"), Uses{only_stores});
  EXPECT_EQ(use_of_p("f" + std::to_string(kLength) + "(p);", functions), Uses{only_stores});
  EXPECT_EQ(use_of_p(sum.substr(0, kLength) + ";"), Uses{unclear});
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
  EXPECT_EQ(uses_in("kernel void k(global float (*p)[4]) { q = p[0]; }", "k"), Uses{unclear});
}

TEST(KernelSource, DoesNotTakeAMacroForTheName) {
  EXPECT_EQ(uses_in("kernel void k(global int* p MORE) { p[0] = 1; }", "k"), Uses{unclear});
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
    EXPECT_EQ(uses_in(source, "k"), Uses{}) << source;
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
  const std::vector<std::string> pieces{
      "p", "(",    ")",        "[",  "]",   "*",    "&",      "->",     ".",   ",",          "=",
      ";", "x",    "\"",       "'",  "\n#", "\xff", "vload4", "struct", "{ }", "+",          "?",
      ":", "(T*)", "; T* x =", "++", "//",  "\\",   "1",      "()",     "[]",  "\n#define ", "typedef"};
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::string body = "p[0] = 1;";
    for (unsigned count = random() % 10; count > 0; --count) body.append(" ").append(pieces[random() % pieces.size()]);
    for (const PointerUse use : use_of_p(body)) ASSERT_TRUE(use == only_stores || use == unclear) << body;
  }
}

}  // namespace
}  // namespace clsan::model
