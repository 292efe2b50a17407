"""The GPU engine, with a CPU in place of `Cuda`, and on a real GPU where there is one."""

import inspect
import threading
from functools import partial

import numpy as np
import pytest
import tiny_models
import torch
from running_servers import cosines
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

from workbench import WorkbenchError
from workbench.serving.engine import accuracy, cuda, graphs, open_engine
from workbench.serving.engine.torch_encoder import TorchEncoder, attention_by_sequence
from workbench.serving.engine.weights import load_weights
from workbench.serving.folders import open_model
from workbench.serving.gpus import usable_gpus
from workbench.serving.ragged import Ragged
from workbench.serving.settings import Attention, Device, Precision, Settings

WAITS_FOR_THE_DEVICE = ("_local_scalar_dense", "nonzero", "lift_fresh", "masked_select")


@torch.library.custom_op("workbench_tests::flash", mutates_args=())
def flash(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, offsets: torch.Tensor, longest: int
) -> torch.Tensor:
    lengths = offsets.diff().tolist()
    assert offsets.dtype == torch.int32 and offsets[0] == 0 and offsets[-1] == len(q)
    assert 1 <= min(lengths) <= max(lengths) <= longest
    return attention_by_sequence(lengths)(q, k, v)


class Tape(TorchDispatchMode):
    """Like a graph, it replays operators with frozen shapes and scalars, and none of the Python."""

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        assert not any(name in str(operator) for name in WAITS_FOR_THE_DEVICE)
        result = operator(*args, **(kwargs or {}))
        self.steps.append((operator, args, kwargs or {}, result))
        return result

    def replay(self):
        fresh = {}

        def current(each):
            return fresh.get(id(each), each)

        for operator, args, kwargs, result in self.steps:
            args, kwargs = tree_map(current, (args, kwargs))
            pairs = zip(tree_leaves(result), tree_leaves(operator(*args, **kwargs)), strict=True)
            fresh |= {id(old): new for old, new in pairs}


class StandIn:
    device, has_flash, flash = "cpu", True, staticmethod(flash)

    def __init__(self):
        self.captures = self.replays = self.pinned_buffers = 0
        self.launched, self.finished = threading.Semaphore(0), threading.Event()
        self.finished.set()

    def adopt_thread(self):
        torch.set_num_threads(1)

    def pinned(self, size, dtype):
        self.pinned_buffers += 1
        return torch.empty(size, dtype=dtype)

    def mark(self):
        self.launched.release()
        return self.finished.wait

    def capture(self, work):
        self.captures += 1
        with Tape() as tape:
            work()

        def replay():
            self.replays += 1
            tape.replay()

        return replay


def batch_of(lengths, seed=0):
    draw = np.random.default_rng(seed)
    return Ragged.of([draw.integers(4, 60, length) for length in lengths])


def engines(folder, device, has_flash=True):
    model = open_model(folder)
    weights = load_weights(model)
    options = {"precision": Precision.FLOAT32, "graphs": True, "most_tokens": 1400}
    exact = TorchEncoder(model, weights, 1, "float32")
    engine = cuda.GpuEngine(model, weights, device, flash=has_flash, **options)
    return engine, lambda batch: weights.head(exact(batch))


@pytest.mark.parametrize("has_flash", [True, False])
@pytest.mark.parametrize("name", ["embedder", "reranker"])
def test_a_shape_is_captured_on_second_use_and_replays_other_inputs(request, name, has_flash):
    device = StandIn()
    engine, exact = engines(request.getfixturevalue(name), device, has_flash)
    counts = []
    shapes = [[5, 9], [50, 3, 6], [1], [4] * 7, [64], [7, 50], [90] * 15, [1] * 513]
    for seed, lengths in enumerate(shapes):
        batch = batch_of(lengths, seed)
        np.testing.assert_allclose(engine.step(batch).result(), exact(batch), atol=1e-4)
        counts.append((device.captures, device.replays))
    assert counts == [(0, 0), (1, 1), (1, 2), (1, 3), (1, 3), (1, 4), (1, 4), (1, 4)]


@pytest.mark.parametrize("fault", ["does nothing", "repeats its first answer"])
def test_a_wrong_graph_is_caught_and_dropped(embedder, fault, caplog):
    class Faulty(StandIn):
        def capture(self, work):
            self.captures += 1
            work()
            first = engine._outputs.clone()
            return lambda: None if fault == "does nothing" else engine._outputs.copy_(first)

    device = Faulty()
    engine, exact = engines(embedder, device)
    for seed in range(6):
        batch = batch_of([5, 9], seed)
        np.testing.assert_allclose(engine.step(batch).result(), exact(batch), atol=1e-4)
    assert device.captures == 1 and "differs from eager" in caplog.text


def test_a_few_buckets_hold_every_batch():
    buckets = set()
    for tokens in range(1, 2049):
        for count in range(1, tokens + 1, 1 + tokens // 40):
            bucket = graphs.bucket_for(count, tokens)
            fillers, filler = bucket.sequences - count, bucket.tokens - tokens
            assert 0 <= fillers <= filler < fillers + graphs.COARSE_STEP and (fillers or not filler)
            assert bucket.tokens <= graphs.most_with_filler(tokens)
            buckets |= {bucket} if count <= 128 else set()
    assert len(buckets) < 200  # of 2,500 with exact counts


def test_graphs_are_limited(embedder, monkeypatch):
    monkeypatch.setattr(graphs, "MOST_GRAPHS", 2)
    device = StandIn()
    engine, _ = engines(embedder, device)
    for count in [1, 2, 3, 4] * 2:
        engine.step(batch_of([60] * count)).result()
    assert device.captures == 2


def test_results_are_lazy_and_each_batch_in_flight_has_its_own_buffers(embedder):
    device = StandIn()
    engine, exact = engines(embedder, device)
    device.finished.clear()
    batches = [batch_of([10, 4], seed) for seed in range(8)]
    results = list(map(engine.step, batches))
    try:
        assert all(device.launched.acquire(timeout=60) for _ in range(3))
        assert not any(each.done() for each in results)
    finally:
        device.finished.set()
    for batch, result in zip(batches, results, strict=True):
        np.testing.assert_allclose(result.result(), exact(batch), atol=1e-4)
    assert device.pinned_buffers == 6


def open_on(device, folder, monkeypatch, **options):
    monkeypatch.setattr(cuda, "Cuda", lambda _: device)
    return open_engine(open_model(folder), Settings("", device=Device.CUDA, **options))


def test_the_default_is_float16_or_else_float32(embedder, monkeypatch):
    opened = partial(open_on, StandIn(), embedder, monkeypatch)
    assert opened().precision == "float16"
    monkeypatch.setattr(accuracy, "COSINE_DISTANCE", 1e-8)
    assert opened().precision == "float32"
    with pytest.raises(WorkbenchError, match="Cannot use fa4"):
        opened(attention=Attention.FA4)


def test_a_head_size_that_flash_attention_lacks(tmp_path, monkeypatch):
    folder, device = tiny_models.save_network(tmp_path, hidden_size=52), StandIn()
    device.flash = None
    assert open_on(device, folder, monkeypatch).precision == "float16"
    with pytest.raises(WorkbenchError, match="this model's is 26"):
        open_on(device, folder, monkeypatch, attention=Attention.FA2)


FAKE_TORCH = """
import numpy, types
cuda = types.SimpleNamespace(device_count=lambda: 2)
def ones(*shape, device):
    if device not in %r:
        raise RuntimeError("The NVIDIA driver on your system is too old")
    return numpy.ones(shape)
"""


def test_only_gpus_that_run_a_kernel_count(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr("shutil.which", str)
    (tmp_path / "torch.py").write_text(FAKE_TORCH % ["cuda:1"])
    assert usable_gpus(Device.AUTO) == [1]
    (tmp_path / "torch.py").write_text(FAKE_TORCH % [])
    assert usable_gpus(Device.AUTO) == []
    with pytest.raises(WorkbenchError, match="driver on your system is too old"):
        usable_gpus(Device.CUDA)


def test_positional_arguments_are_those_that_pytorch_takes():
    def names(function):
        return list(inspect.signature(function).parameters)

    assert names(torch.cuda.graph)[:4] == ["cuda_graph", "pool", "stream", "capture_error_mode"]
    assert names(cuda.varlen.varlen_attn)[3:7] == ["cu_seq_q", "cu_seq_k", "max_q", "max_k"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("attention", [Attention.AUTO, Attention.SDPA])
def test_on_a_gpu(embedder, attention, caplog):
    model = open_model(embedder)
    weights, settings = (
        load_weights(model),
        Settings("", batch_tokens=512, attention=attention, device=Device.CUDA),
    )
    engine = open_engine(model, settings)
    exact = TorchEncoder(model, weights, 1, "float32")
    batches = [batch_of([5 + seed, 90, 33], seed) for seed in range(8)]
    for batch, result in zip(batches, list(map(engine.step, batches)), strict=True):
        assert cosines(result.result(), exact(batch)).min() > 0.999
    assert "differs from eager" not in caplog.text
