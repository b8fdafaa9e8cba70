find_package(nlohmann_json REQUIRED)

add_library(test_rig STATIC rig.cpp)
target_link_libraries(test_rig PUBLIC fake_driver GTest::gmock)

add_unit_tests(fake_driver_tests SOURCES fake_driver_test.cpp LIBRARIES test_rig)
add_unit_tests(layer_tests
  SOURCES callbacks_test.cpp checked.cpp early_writes_test.cpp failures_test.cpp refusals_test.cpp rules_test.cpp
          shadow_bytes_test.cpp
  LIBRARIES test_rig clsan_layer nlohmann_json::nlohmann_json)
