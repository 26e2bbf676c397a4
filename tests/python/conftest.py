import pytest
import rushlight
import torch
import torch.utils.checkpoint


@pytest.fixture(params=[torch, rushlight], ids=["torch", "rushlight"])
def lib(request):
    """A test that takes this runs on both libraries, so PyTorch vouches for what it expects."""
    request.param.manual_seed(0)
    return request.param


@pytest.fixture
def leaf(lib):
    return lambda *values, **options: lib.tensor(values, requires_grad=True, **options)
