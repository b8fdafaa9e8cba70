from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.runner import DRIVERS, Runner  # noqa: E402


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--driver", choices=DRIVERS, default="pocl", help="`environment` takes whichever is selected")
    parser.addoption("--bare", action="store_true", help="check the correct scenarios themselves, without clsan")
    parser.addoption("--shard", default="1/1", help="I/N: run only the I-th of every N tests")
    parser.addoption("--random-batches", type=int, default=3, help="how long to run random programs")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    index, count = map(int, config.getoption("shard").split("/"))
    items[:] = items[index - 1 :: count]


@pytest.fixture
def run(request: pytest.FixtureRequest, tmp_path: Path) -> Runner:
    driver = request.config.getoption("driver")
    description = DRIVERS[driver].get("OCL_ICD_VENDORS")
    if description and not Path(description).exists():
        pytest.fail(f"{driver} is not installed: there is no {description}", pytrace=False)
    return Runner(driver, tmp_path)
