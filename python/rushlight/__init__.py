"""Runs what `torch.export` saved, and PyTorch's operators, without PyTorch."""

from . import _backend, _tensor, library, ops, overrides

# isort: split
# The build generates these and `_functions`.
from . import fft, linalg, special  # type: ignore[attr-defined, unused-ignore]
from ._C import (
    Generator,
    LinAlgError,
    OutOfMemoryError,
    Tensor,
    default_generator,
    device,
    dtype,
    from_dlpack,
    get_num_threads,
    layout,
    memory_format,
    set_num_threads,
)
from ._creation import (
    as_tensor,
    from_numpy,
    get_rng_state,
    initial_seed,
    is_tensor,
    manual_seed,
    seed,
    set_rng_state,
    tensor,
)
from ._dtypes import *
from ._functions import *
from ._model import Model, Session, list_models, load_model
from ._wrappers import *

# A star import leaves out the operators and dtypes, as some would hide Python's built-ins.
__all__ = [
    "Generator",
    "LinAlgError",
    "Model",
    "OutOfMemoryError",
    "Session",
    "Tensor",
    "as_tensor",
    "default_generator",
    "device",
    "dtype",
    "fft",
    "from_dlpack",
    "from_numpy",
    "get_num_threads",
    "get_rng_state",
    "initial_seed",
    "is_tensor",
    "layout",
    "library",
    "linalg",
    "list_models",
    "load_model",
    "manual_seed",
    "memory_format",
    "ops",
    "overrides",
    "seed",
    "set_num_threads",
    "set_rng_state",
    "special",
    "tensor",
]

_tensor.install_methods()
_backend.register_backend()
