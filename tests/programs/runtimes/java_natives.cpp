// The native methods of Workout.java. They use none of their JNI arguments, so the build needs no JDK.
#include "support/workout.h"

namespace {

const Device& device() {
  static const Device cl;
  return cl;
}

}  // namespace

extern "C" void Java_Workout_workCorrectly(void*, void*) { work_correctly(device()); }

extern "C" int Java_Workout_loadFromStaleMap(void*, void*) {
  return stale_map(device())[kMiddle];  // error: use-after-unmap
}
