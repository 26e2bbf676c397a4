"""Runs what `torch.export` saved, and PyTorch's operators, without PyTorch."""

from . import _backend, _tensor, autograd, cuda, distributed, library, ops, overrides, utils, vulkan

# isort: split
# The build generates these and `_functions`.
from . import fft, linalg, special  # type: ignore[attr-defined, unused-ignore]
from ._autocast import autocast
from ._C import (
    Generator,
    LinAlgError,
    OutOfMemoryError,
    Tensor,
    default_generator,
    device,
    dtype,
    from_dlpack,
    get_autocast_dtype,
    get_limit,
    get_num_threads,
    is_anomaly_enabled,
    is_autocast_enabled,
    is_grad_enabled,
    is_inference_mode_enabled,
    layout,
    memory_format,
    set_limit,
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
from ._exported_module import ExportedModule, load_module
from ._functions import *
from ._model import Model, Session, WeightInfo, list_models, load_model
from ._wrappers import *
from .autograd import enable_grad, inference_mode, no_grad, set_grad_enabled

# A star import leaves out the operators and dtypes, as some would hide Python's built-ins.
__all__ = [
    "ExportedModule",
    "Generator",
    "LinAlgError",
    "Model",
    "OutOfMemoryError",
    "Session",
    "Tensor",
    "WeightInfo",
    "as_tensor",
    "autocast",
    "autograd",
    "cuda",
    "default_generator",
    "device",
    "distributed",
    "dtype",
    "enable_grad",
    "fft",
    "from_dlpack",
    "from_numpy",
    "get_autocast_dtype",
    "get_limit",
    "get_num_threads",
    "get_rng_state",
    "inference_mode",
    "initial_seed",
    "is_anomaly_enabled",
    "is_autocast_enabled",
    "is_grad_enabled",
    "is_inference_mode_enabled",
    "is_tensor",
    "layout",
    "library",
    "linalg",
    "list_models",
    "load_model",
    "load_module",
    "manual_seed",
    "memory_format",
    "no_grad",
    "ops",
    "overrides",
    "seed",
    "set_grad_enabled",
    "set_limit",
    "set_num_threads",
    "set_rng_state",
    "special",
    "tensor",
    "utils",
    "vulkan",
]

_tensor.install_methods()
_backend.register_backend()
