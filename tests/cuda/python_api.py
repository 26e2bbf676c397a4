"""Usage: python tests/cuda/python_api.py cuda|simulated. Checks `rushlight.cuda` on that device."""

import pickle
import sys

import pytest
import rushlight
from rushlight import cuda

import devices


def check_moving():
    x = rushlight.arange(6.0).view(2, 3).t()
    for moved in (x.cuda(), x.to("cuda"), x.cuda(0), rushlight.tensor(x.tolist(), device="cuda")):
        assert (moved.device, moved.get_device()) == (rushlight.device("cuda:0"), 0)
        assert (moved + 1).tolist() == (x + 1).tolist()
    assert repr(x[0].long().cuda()) == "tensor([0, 3], device=cuda:0)"
    restored = pickle.loads(pickle.dumps(x.cuda()))
    assert restored.is_cuda and restored.cpu().equal(x)
    assert x.cuda().numpy(force=True).tolist() == x.tolist()
    with pytest.raises(TypeError, match=r"cpu\(\)"):
        x.cuda().numpy()
    with pytest.raises(ValueError, match="CUDA device"):
        x.cuda("cpu")
    with pytest.raises(ValueError, match="no device"):
        x.cuda(cuda.device_count())


def check_devices_and_streams():
    last = cuda.device_count() - 1
    with cuda.device(last):
        side = cuda.Stream()
    assert (cuda.current_device(), side.device.index) == (0, last)
    start, end = cuda.Event(enable_timing=True), cuda.Event(enable_timing=True)
    with cuda.stream(side):
        assert cuda.current_stream() == side == cuda.ExternalStream(side.cuda_stream)
        start.record()
        made = rushlight.ones(4, device="cuda") * 3
        end.record()
    assert cuda.current_stream(last) == cuda.default_stream(last)
    cuda.current_stream(last).wait_event(end)
    made.record_stream(cuda.current_stream(last))
    assert made.tolist() == [3] * 4
    assert start.elapsed_time(end) >= 0
    context = cuda.GreenContext(8, 0)
    context.set_context()
    assert cuda.current_stream() == context.Stream()
    context.pop_context()
    assert context.num_sms == 8


def check_dlpack():
    side = cuda.Stream()
    with cuda.stream(side):
        x = rushlight.ones(2, 3, device="cuda").t() * 2
        capsule = x.__dlpack__(stream=1)
    assert x.__dlpack_device__() == (2, 0)
    shared = rushlight.from_dlpack(capsule)
    assert (shared.device, shared.data_ptr(), shared.stride()) == (
        x.device,
        x.data_ptr(),
        x.stride(),
    )
    assert shared.tolist() == [[2, 2]] * 3
    x.mul_(2)
    with cuda.stream(side):
        assert rushlight.from_dlpack(x.__dlpack__(stream=-1)).tolist() == [[4, 4]] * 3
        assert rushlight.from_dlpack(x).data_ptr() == x.data_ptr()
    with pytest.raises(ValueError, match="no CUDA stream"):
        x.__dlpack__(stream=0)


def check_memory():
    pinned = rushlight.arange(4.0).pin_memory()
    assert pinned.is_pinned() and pinned.pin_memory() is pinned
    cuda.reset_peak_memory_stats()
    before = cuda.memory_allocated()
    rushlight.empty(1024, device="cuda")
    assert (cuda.memory_allocated(), cuda.max_memory_allocated()) == (before, before + 4096)
    free, total = cuda.mem_get_info()
    assert 0 < free <= total == cuda.get_device_properties().total_memory
    with pytest.raises(cuda.OutOfMemoryError):
        rushlight.empty(total, device="cuda")
    assert cuda.memory_stats()["num_ooms"] == 1


def check_generators():
    rushlight.manual_seed(5)
    assert cuda.initial_seed() == 5
    state = cuda.get_rng_state()
    first = rushlight.rand(5, device="cuda").tolist()
    cuda.set_rng_state(state)
    assert rushlight.rand(5, device="cuda").tolist() == first
    own = pickle.loads(pickle.dumps(rushlight.Generator("cuda").manual_seed(5)))
    assert own.device == rushlight.device("cuda:0")
    assert rushlight.rand(5, generator=own, device="cuda").tolist() == first


def check_exported_module():
    module = rushlight.load_module(devices.ROOT / "examples/fashion_mnist/fashion_mnist.pt2")
    assert all(parameter.is_cuda for parameter in module.to("cuda").parameters())


if __name__ == "__main__":
    devices.choose(sys.argv[1])
    check_moving()
    check_devices_and_streams()
    check_dlpack()
    check_memory()
    check_generators()
    check_exported_module()
