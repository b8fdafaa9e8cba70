#pragma once

#include <csignal>

// A wrecked heap usually shows as an abort inside the C library, which no hook sees. A handler has to come before the
// program's: that of a driver's compiler returns, and abort() then ends the process without asking anybody else.
namespace clsan::report {

// Calls `notify` in a handler at the first SIGABRT, then steps aside and has the signal delivered again. Does nothing
// unless the program's sigaction() leads to the function below.
void watch_for_abort(void (*notify)());

// sigaction() as the program should see it. False if the real one should be called.
bool program_abort_action(int signal, const struct sigaction* action, struct sigaction* old);

}  // namespace clsan::report
