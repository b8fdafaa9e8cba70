from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness.runner import DRIVERS, Runner  # noqa: E402


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--driver", choices=DRIVERS, default="pocl", help="`environment` takes whichever is selected")
    parser.addoption("--bare", action="store_true", help="check the correct scenarios themselves, without clsan")
    parser.addoption("--shard", default="1/1", help="I/N: run only the I-th of every N tests")
    parser.addoption("--random-batches", type=int, default=3, help="how long to run random programs")
    parser.addoption("--random-kernels", type=int, help="how many random kernels to run")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    index, count = map(int, config.getoption("shard").split("/"))
    items[:] = items[index - 1 :: count]


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Shared, so that a right program and its wrong ones have their twin built once."""
    return tmp_path_factory.mktemp("kernel_cache")


@pytest.fixture
def run(request: pytest.FixtureRequest, tmp_path: Path, kernel_cache: Path) -> Runner:
    driver = request.config.getoption("driver")
    description = DRIVERS[driver].get("OCL_ICD_VENDORS")
    if description and not Path(description).exists():
        pytest.fail(f"{driver} is not installed: there is no {description}", pytrace=False)
    return Runner(driver, tmp_path, kernel_cache)
