import pytest

pytest.register_assert_rewrite("driver")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    from driver import Driver

    started = Driver(tmp_path_factory.mktemp("tokenizers"))
    with started.process:
        yield started
    assert started.process.returncode == 0
