"""The launcher stands in for the program: signals, descriptors and the terminal."""

import os
import pty
import signal
import subprocess
import sys

import pytest
from harness import CLSAN, PATIENCE_SECONDS, execute
from sample_logs import logging_command

RUN = [str(CLSAN), "run", "--allow-no-opencl", "--"]


@pytest.fixture(autouse=True, params=["ahead", "by python"])
def way_of_starting(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> None:
    """Any option leaves the start to the Python command."""
    if request.param == "by python":
        monkeypatch.setenv("CLSAN_OPTIONS", "quiet=0")


def start(script: str) -> "subprocess.Popen[str]":
    """Returns once the script has printed a line."""
    pipe = subprocess.PIPE
    launcher = subprocess.Popen([*RUN, "sh", "-c", script], stdin=pipe, stdout=pipe, stderr=pipe, text=True)
    assert launcher.stdout
    launcher.stdout.readline()
    return launcher


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1])
def test_a_signal_reaches_the_program_and_the_digest_follows(number: signal.Signals) -> None:
    launcher = start(f"{logging_command('error')}; echo ready; exec sleep 1000")
    launcher.send_signal(number)
    _, errors = launcher.communicate(timeout=PATIENCE_SECONDS)
    assert launcher.returncode == 128 + number
    assert f"killed by signal {number.value}" in errors
    assert "clsan: 1 error" in errors


def test_the_program_does_not_outlive_a_killed_launcher() -> None:
    launcher = start("echo ready; exec sleep 1000")
    launcher.kill()
    assert launcher.communicate(timeout=PATIENCE_SECONDS) == ("", "")


def test_a_pipe_that_the_program_closes_is_closed() -> None:
    launcher = start("echo ready; exec >&-; read reply")
    assert launcher.stdout
    assert launcher.stdout.read() == ""
    assert launcher.poll() is None
    assert launcher.stdin
    launcher.stdin.write("bye\n")
    launcher.stdin.close()
    assert launcher.wait(PATIENCE_SECONDS) == 0


def test_ctrl_c_arrives_once() -> None:
    # The launcher handles pending signals in order of number, so a forwarded SIGINT would come before the SIGTERM.
    counter = (
        "import signal as s; both = {s.SIGINT, s.SIGTERM}; s.pthread_sigmask(s.SIG_BLOCK, both); print('ready')\n"
        "while s.sigwait(both) == s.SIGINT: print('interrupted')"
    )
    pid, terminal = pty.fork()
    if pid == 0:
        os.execv(CLSAN, [*RUN, sys.executable, "-c", f"{counter}\nprint('ended')"])
    with open(terminal, "r+b", buffering=0) as screen:
        assert b"ready" in screen.readline()
        os.kill(pid, signal.SIGSTOP)
        os.waitpid(pid, os.WUNTRACED)
        screen.write(b"\x03")
        assert b"interrupted" in screen.readline()
        os.kill(pid, signal.SIGTERM)
        os.kill(pid, signal.SIGCONT)
        assert b"ended" in screen.readline()
        assert os.waitpid(pid, 0)[1] == 0


@pytest.mark.parametrize(
    "setting", ["--default-signal", "--ignore-signal=PIPE,XFSZ,INT,HUP,CHLD", "--block-signal=TERM,USR1"]
)
def test_signal_dispositions_are_the_callers(setting: str) -> None:
    show = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    assert execute("env", setting, *RUN, *show).stdout == execute("env", setting, *show).stdout


@pytest.mark.parametrize("redirections", ["", "7</dev/null", "<&-", "2>&-", "<&- 2>&-"])
def test_descriptors_are_the_callers(redirections: str) -> None:
    caller = ["sh", "-c", f'exec "$@" {redirections}', "sh"]
    show = ["ls", "/proc/self/fd"]
    assert execute(*caller, *RUN, *show).stdout == execute(*caller, *show).stdout


def test_standard_input_reaches_the_program() -> None:
    assert execute(*RUN, "cat", input="data").stdout == "data"
