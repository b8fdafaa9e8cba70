// Scenarios are small named programs in one executable: `scenarios NAME [MEMORY_KIND]`.
// The tests read their tags and expected findings from the source; ../README.md has the notation.
#pragma once

#include <pthread.h>

#include "support/device.h"
#include "support/host_memory.h"

struct Scenario {
  const char* name;
  void (*with_device)(Device&) = nullptr;
  void (*alone)() = nullptr;
  const Scenario* next;

  Scenario(const char* name, void (*body)(Device&));
  Scenario(const char* name, void (*body)());
};

#define SCENARIO(name, ...)                          \
  static void name(Device& cl);                      \
  static const Scenario name##_entry(#name, (name)); \
  static void name(Device& cl)

// For a scenario that has something to do before its first OpenCL call.
#define SCENARIO_WITHOUT_DEVICE(name, ...)           \
  static void name();                                \
  static const Scenario name##_entry(#name, (name)); \
  static void name()

// The load happens in the caller, on the line that expects the finding.
void use(int value);

// Waits for the child, which must exit by itself.
int status_of(pid_t child);

// Host synchronisation that no OpenCL call reveals.
class Latch {
 public:
  void set() { __atomic_store_n(&set_, true, __ATOMIC_RELEASE); }
  void wait() const {
    while (!__atomic_load_n(&set_, __ATOMIC_ACQUIRE)) usleep(100);
  }

 private:
  bool set_ = false;
};

// Runs a lambda on a new thread, and joins it when it goes out of scope. Lighter to compile than <thread>.
template <typename Body>
class Thread {
 public:
  explicit Thread(Body body) : body_(body) { CHECK(pthread_create(&id_, nullptr, run, this) == 0); }
  Thread(const Thread&) = delete;
  ~Thread() { pthread_join(id_, nullptr); }

 private:
  static void* run(void* self) {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  }

  Body body_;
  pthread_t id_{};
};

template <typename Body>
void on_another_thread(Body body) {
  const Thread thread(body);
}

// Runs a lambda as the callback of an event.
template <typename Body>
class Callback {
 public:
  Callback(cl_event event, Body body, cl_int status = CL_COMPLETE) : body_(body) {
    CHECK_CL(clSetEventCallback(event, status, run, this));
  }
  Callback(const Callback&) = delete;
  ~Callback() { wait(); }

  void wait() const { ended_.wait(); }

 private:
  static void CL_CALLBACK run(cl_event, cl_int, void* self) {
    static_cast<Callback*>(self)->body_();
    static_cast<Callback*>(self)->ended_.set();
  }

  Body body_;
  Latch ended_;
};
