"""Options and fixtures for all Python tests."""

import pytest
import torch

import devices

pytest.register_assert_rewrite("harness")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests marked `full`")
    parser.addoption("--platforms", action="store_true", help="also those marked `platform`")
    parser.addoption(
        "--device",
        choices=devices.DEVICES,
        default=devices.chosen(),
        help="where tests/conformance and tests/models run Rushlight's side",
    )


def pytest_cmdline_main(config):
    devices.choose(config.getoption("--device"))


def pytest_collection_modifyitems(config, items):
    is_wanted = {"full": config.getoption("--full"), "cpu_only": devices.chosen() == "cpu"}
    is_wanted["platform"] = config.getoption("--platforms")
    for marker in (marker for marker, wanted in is_wanted.items() if not wanted):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker(marker)])
        items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.fixture(autouse=True)
def seeded():
    """A test sees the same random numbers whichever tests ran before it."""
    torch.manual_seed(0)
