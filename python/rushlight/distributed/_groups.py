"""Joining a job, and its groups."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from .. import _C

native = _C.distributed
ProcessGroup = native.ProcessGroup
DEFAULT_TIMEOUT = timedelta(minutes=10)
# Dropping a group waits for its calls, which may need the interpreter's lock to free their tensors.
_subgroups: list[Any] = []


def is_available() -> bool:
    return True


def is_mpi_available() -> bool:
    return bool(native.is_mpi_available())


def is_nccl_available() -> bool:
    return bool(native.is_nccl_available())


def is_initialized() -> bool:
    return bool(native.is_initialized())


def init_process_group(
    backend: str | None = None,
    init_method: str | None = None,
    timeout: timedelta | None = None,
    world_size: int = -1,
    rank: int = -1,
    store: Any = None,
) -> None:
    """Joins the job that mpirun started, or with "fake" stands for one rank of `world_size`.

    MPI brings the ranks together, so `init_method` and `store` are not used.
    """
    milliseconds = (DEFAULT_TIMEOUT if timeout is None else timeout) // timedelta(milliseconds=1)
    given = (None if number == -1 else number for number in (rank, world_size))
    native.init_process_group((backend or "mpi").lower(), *given, milliseconds)


def destroy_process_group(group: Any = None) -> None:
    """Ends all groups. Given a subgroup it does nothing, since those end with the world."""
    if group is None or group == native.world():
        native.destroy_process_group()
        _subgroups.clear()


def get_backend(group: Any = None) -> str:
    get_rank(group)
    return str(native.get_backend())


def new_group(ranks: Sequence[int] | None = None) -> Any:
    """Every rank calls it with the same ranks, member or not."""
    _subgroups.append(native.new_group(list(range(get_world_size()) if ranks is None else ranks)))
    return _subgroups[-1]


def get_rank(group: Any = None) -> int:
    return int(native.get_rank(group))


def get_world_size(group: Any = None) -> int:
    return int(native.get_world_size(group))


def get_node_local_rank() -> int:
    return int(native.get_local_rank())


def get_process_group_ranks(group: Any = None) -> list[int]:
    return list(native.get_process_group_ranks(group))


def get_group_rank(group: Any, global_rank: int) -> int:
    return int(native.get_group_rank(group or native.world(), global_rank))


def get_global_rank(group: Any, group_rank: int) -> int:
    return int(native.get_global_rank(group or native.world(), group_rank))


class _Groups:
    @property
    def WORLD(self) -> Any:
        return native.world() if is_initialized() else None


group = _Groups()
