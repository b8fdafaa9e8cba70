#include "watch/deputy.h"

#include <pthread.h>
#include <semaphore.h>

#include <atomic>

#include "watch/signals.h"

namespace clsan::watch {
namespace {

struct Mailbox {
  sem_t free;
  sem_t filled;
  sem_t done;
  void (*work)(void*);
  void* argument;
};

Mailbox mailbox;
pthread_t deputy;
std::atomic<bool> running;

void wait_for(sem_t& semaphore) {
  while (sem_wait(&semaphore) != 0) {
  }
}

void* serve(void*) {
  pthread_setname_np(pthread_self(), "clsan");
  for (;;) {
    wait_for(mailbox.filled);
    mailbox.work(mailbox.argument);
    sem_post(&mailbox.done);
  }
}

}  // namespace

bool start_deputy() {
  if (running) return true;
  sem_init(&mailbox.free, 0, 1);
  sem_init(&mailbox.filled, 0, 0);
  sem_init(&mailbox.done, 0, 0);
  const SignalsBlocked inherited_so_that_it_takes_none_of_the_programs;
  running = pthread_create(&deputy, nullptr, serve, nullptr) == 0;
  return running;
}

bool ask_deputy(void (*work)(void*), void* argument) {
  if (!running || pthread_equal(pthread_self(), deputy)) return false;
  const SignalsBlocked so_that_no_other_handler_asks_meanwhile;
  int cancellation = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  wait_for(mailbox.free);
  mailbox.work = work;
  mailbox.argument = argument;
  sem_post(&mailbox.filled);
  wait_for(mailbox.done);
  sem_post(&mailbox.free);
  pthread_setcancelstate(cancellation, nullptr);
  return true;
}

void forget_deputy_after_fork() { running = false; }

}  // namespace clsan::watch
