"""Tests that pass, although most of them reach one bug."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from pyopencl_suite import total


@pytest.fixture
def buggy_teardown() -> Iterator[None]:
    yield
    total(wait=False)


def test_first() -> None:
    total(wait=False)


def test_correct() -> None:
    total(wait=True)


@pytest.mark.parametrize("name", ["é"])
def test_again(name: str) -> None:
    total(wait=False)


def test_in_a_child() -> None:
    script = "from pyopencl_suite import total; total(wait=False)"
    subprocess.run([sys.executable, "-B", "-c", script], cwd=Path(__file__).parent, check=True)


def test_with_fixture(buggy_teardown: None) -> None:
    total(wait=True)
