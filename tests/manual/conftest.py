import pytest

from hosts import BUILD, output_of


@pytest.fixture(scope="package")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output_of("cmake", "--install", BUILD, "--prefix", folder)
    return folder
