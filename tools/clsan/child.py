"""Starts the checked program as its caller would have, and stands in for it until it ends."""

import ctypes
import os
import signal
import sys
from collections.abc import Iterable
from types import SimpleNamespace

from clsan.environment import Launch, inherited
from clsan.errors import UserError

_PR_SET_PDEATHSIG = 1
_SI_KERNEL = 0x80
_FORWARDED = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGABRT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGTERM,
    signal.SIGWINCH,
    *range(signal.SIGRTMIN, signal.SIGRTMAX + 1),
}
_AWAITED = {*_FORWARDED, signal.SIGCHLD}
_CHANGED_BY_LAUNCHER = (signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGCHLD)


def command_of(arguments: SimpleNamespace) -> list[str]:
    command: list[str] = arguments.command[1:] if arguments.command[:1] == ["--"] else arguments.command
    if not command or not command[0]:
        raise UserError(f"no program to run; write clsan {arguments.subcommand} -- PROGRAM ARGS...")
    return command


def started_ahead() -> tuple[int, Launch] | None:
    """Takes over the program that head_start.cpp has started, if it has."""
    if "started" not in sys._xoptions:
        return None
    pid, inbox, run_id, log_dir = str(sys._xoptions["started"]).split(",", 3)
    signal.pthread_sigmask(signal.SIG_SETMASK, _AWAITED)
    _let_go_of_descriptors(but=int(inbox))
    return int(pid), Launch(run_id, log_dir, int(inbox), {})


def start(command: list[str], launch: Launch) -> int:
    """Returns the program's pid. From here on the launcher's signals are blocked, so it lives to give its verdict."""
    environment = inherited() | launch.variables
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    callers_mask = signal.pthread_sigmask(signal.SIG_BLOCK, _AWAITED)
    failure_out, failure_in = os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            _become(command, environment, callers_mask)
        except OSError as error:
            os.write(failure_in, os.strerror(error.errno).encode())
        finally:
            os._exit(1)
    os.close(failure_in)
    failure = os.read(failure_out, 1024).decode()
    os.close(failure_out)
    if failure:
        os.waitpid(pid, 0)
        raise UserError(f"cannot run {command[0]}: {failure}")
    _let_go_of_descriptors(but=launch.inbox)
    return pid


def wait(pid: int) -> int:
    """Forwards signals until the program ends. Returns its exit status, or minus the signal that killed it."""
    while True:
        received = signal.sigwaitinfo(_AWAITED)
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif not _reached_program_too(received, pid):
            os.kill(pid, received.si_signo)


def _reached_program_too(received: signal.struct_siginfo, pid: int) -> bool:
    """A terminal signals the whole process group, and so does a program that sends to its own."""
    from_terminal = received.si_code == _SI_KERNEL and received.si_signo not in (signal.SIGHUP, signal.SIGALRM)
    return received.si_pid == pid or (from_terminal and os.getpgid(pid) == os.getpgrp())


def _become(command: list[str], environment: dict[str, str], mask: Iterable[int]) -> None:
    # SIGKILL cannot be forwarded, so the kernel has to pass it on.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    ignored = str(sys._xoptions.get("ignored_signals", "")).split(",")  # from entry.cpp
    for number in _CHANGED_BY_LAUNCHER:
        signal.signal(number, signal.SIG_IGN if str(number.value) in ignored else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.execvpe(command[0], command, environment)


def _let_go_of_descriptors(but: int) -> None:
    """When the program closes a pipe, its other end must see that."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)
    os.closerange(3, max(3, but))
    os.closerange(max(3, but + 1), max(map(int, os.listdir("/proc/self/fd"))) + 1)
