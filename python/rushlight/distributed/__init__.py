"""Process groups and collectives, under the names of `torch.distributed`."""

from .._C import DistError
from . import symmetric_memory
from ._collectives import P2POp, ReduceOp, Work, all_gather, all_gather_into_tensor, all_reduce, all_to_all, all_to_all_single, barrier, batch_isend_irecv, broadcast, gather, irecv, isend, recv, reduce, reduce_scatter, reduce_scatter_tensor, scatter, send
from ._groups import ProcessGroup, destroy_process_group, get_backend, get_global_rank, get_group_rank, get_node_local_rank, get_process_group_ranks, get_rank, get_world_size, group, init_process_group, is_available, is_initialized, is_mpi_available, is_nccl_available, new_group
from ._groups import native as _native
from ._objects import all_gather_object, broadcast_object_list

# Only `init_process_group("fake")` makes one that works.
FakeProcessGroup = ProcessGroup
traffic = _native.traffic
reset_traffic = _native.reset_traffic

__all__ = ['DistError', 'FakeProcessGroup', 'P2POp', 'ProcessGroup', 'ReduceOp', 'Work', 'all_gather', 'all_gather_into_tensor', 'all_gather_object', 'all_reduce', 'all_to_all', 'all_to_all_single', 'barrier', 'batch_isend_irecv', 'broadcast', 'broadcast_object_list', 'destroy_process_group', 'gather', 'get_backend', 'get_global_rank', 'get_group_rank', 'get_node_local_rank', 'get_process_group_ranks', 'get_rank', 'get_world_size', 'group', 'init_process_group', 'irecv', 'is_available', 'is_initialized', 'is_mpi_available', 'is_nccl_available', 'isend', 'new_group', 'recv', 'reduce', 'reduce_scatter', 'reduce_scatter_tensor', 'reset_traffic', 'scatter', 'send', 'symmetric_memory', 'traffic']
