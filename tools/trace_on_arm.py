"""The part of check_arm.py that runs the trace probe. An Arm Python cannot start a worker under
qemu-user, so the cell's action runs in a plain fork."""

import multiprocessing
from dataclasses import replace

from workbench.harness import known_kernels, loop
from workbench.harness.cell import Cell
from workbench.harness.probes.geometry import PRESETS
from workbench.harness.trace import action, simulator, tracer
from workbench.harness.trace.model import Core, Memory, Model
from workbench.harness.workload import Workload
from workbench.native.build import NATIVE, compile_kernel

STEPS = 20_000
MODEL = Model(3.0, PRESETS["xeon-8488c"], Core(), Memory(60, 300, 40, 8, True))


def traced(loaded, workload):
    binaries = compile_kernel(tracer.KERNEL), compile_kernel(simulator.KERNEL)
    job = action.Job(*binaries, MODEL, action.Budget(1e7, 1e5, 1e7))
    cell = Cell(loaded, workload, loop.Loop(compile_kernel(loop.KERNEL), loaded.call))
    ours, theirs = multiprocessing.Pipe(duplex=False)
    fork = multiprocessing.get_context("fork")
    fork.Process(target=lambda: theirs.send(action.trace_calls(cell, job))).start()
    theirs.close()
    return ours.recv()


def kernel(name, ring=None):
    launch = known_kernels.subject(name, ring=ring).launch(NATIVE)
    return traced(launch.loader(**launch.arguments), Workload(name, "replay", {}, [STEPS]))


def check_trace(model, texts):
    from workbench.studies.tokenizing.stages import TokenizerStage, load_in_worker

    counts = kernel("counted_loop").counts
    assert 0 <= counts["instructions"] - 2 * STEPS < 1000 and counts["branch_misses"] < 10, counts
    assert abs(kernel("flip_coins").counts["branch_misses"] / STEPS - 0.5) < 0.02
    assert abs(kernel("add_chain").trace.total_cycles / STEPS - 1) < 0.05
    chase = kernel("chase", ring=(4000, 64))
    assert abs(chase.counts["l2_accesses"] / STEPS - 1) < 0.02, chase.counts
    assert kernel("allocate").counts["instructions"] > 50 * STEPS  # in libc
    print("trace: the known kernels give their known counts", flush=True)

    loaded = load_in_worker(TokenizerStage("darts", "", "", "unigram/darts.c"), model, NATIVE)
    expected = {text: loaded.answer(loaded.call(text)) for text in texts}

    def checked(text):  # a wrong answer under the tracer stops it
        found = loaded.answer(loaded.call(text))
        assert found == expected.get(text, found)

    workload = Workload("text", "unseen", {}, texts[4:], texts[:4])
    outcome = traced(replace(loaded, call=checked), workload)
    names = [table.name for table in outcome.trace.tables if table.counts.l1_misses]
    assert {"base", "check"} < set(names), names
    print(f"trace: darts gives the same ids, in {outcome.counts['instructions']:,.0f} instructions")
