# A user's project. test_workflows.py builds it against an installed clsan.
cmake_minimum_required(VERSION 3.22)
project(decoder LANGUAGES CXX)

find_package(clsan 0.1 REQUIRED)
find_package(GTest REQUIRED)
find_package(OpenCL REQUIRED)

add_executable(decoder_tests decoder_tests.cpp)
target_compile_options(decoder_tests PRIVATE -g1)
target_link_libraries(decoder_tests PRIVATE GTest::gtest_main OpenCL::OpenCL)

enable_testing()
foreach(test Decoder.Correct Decoder.Buggy DecoderDeathTest.Exits DecoderDeathTest.Aborts)
  add_test(NAME plain.${test} COMMAND decoder_tests --gtest_filter=${test})
  clsan_add_test(NAME checked.${test} COMMAND decoder_tests --gtest_filter=${test})
endforeach()

clsan_add_test(NAME flags.suppressed COMMAND decoder_tests --gtest_filter=Decoder.Buggy SUPPRESSIONS known.supp)
clsan_add_test(NAME flags.tolerated COMMAND decoder_tests --gtest_filter=Decoder.Buggy FAIL_ON never)
clsan_add_test(NAME flags.commands COMMAND decoder_tests --gtest_filter=Decoder.Correct REQUIRE_COMMANDS WRAPPERS Example::*)
clsan_add_test(NAME flags.all COMMAND printenv CLSAN_OPTIONS RUN_FLAGS --all --allow-no-opencl)
set_tests_properties(flags.all PROPERTIES PASS_REGULAR_EXPRESSION "kernels=1:harsh=")
clsan_add_test(NAME flags.arguments COMMAND test "a b" = "a b" ALLOW_NO_OPENCL)
clsan_add_test(NAME flags.device COMMAND decoder_tests --gtest_filter=Decoder.Correct REQUIRE_DEVICE "no such device")
set_tests_properties(flags.device PROPERTIES PASS_REGULAR_EXPRESSION "no device with 'no such device'")
