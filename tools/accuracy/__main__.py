"""How close the trace probe comes to the clock, and to valgrind.

    python tools/accuracy time FOLDER [GROUP]...      on a quiet machine; each time adds rounds
    python tools/accuracy compare FOLDER [GROUP]...   trace, and set that beside the saved times
    python tools/accuracy valgrind FOLDER [GROUP]...  count one build and window both ways

`time` also saves the latencies that it measures, so `compare` can run later, on a busy machine.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pandas as pd
from groups import CORPORA, GROUPS, PAIRS

from workbench.harness import cores
from workbench.harness.probes import trace, valgrind
from workbench.harness.protocol import PROTOCOLS
from workbench.harness.run import load_run
from workbench.harness.runner import run_study
from workbench.harness.scheduler import Scheduler
from workbench.harness.study import Options, Study
from workbench.harness.trace.model import Memory

COUNTS = ("instructions", "l2_accesses", "l2_misses")


def measured(plan, folder, **options):
    study = Study("accuracy", "The trace probe's accuracy", lambda _: plan)
    return run_study(study, Options(**options), folder)


def time(plan, folder, rounds):
    folder = folder / str(len(list(folder.glob("*/memory.json"))))
    run = measured(plan, folder, quick=True, probes=["clock"], rounds=rounds)
    memory = trace.measure_memory(run.record.machine, run.record.cpus[0])
    (folder / "memory.json").write_bytes(msgspec.json.encode(memory))


def traced(plan, job, setup):
    """The trace and the counts of each cell."""
    found = {}

    def trace_subject(subject, cpu):
        with scheduler.session(subject, cpu, setup) as session:
            for workload in plan.workloads:
                found[subject.name, workload] = trace.trace_cell(session, workload, job)

    with tempfile.TemporaryDirectory() as scratch:
        setting = PROTOCOLS["full"], cores.allowed(), Path(scratch), lambda _: None
        scheduler = Scheduler(plan.workloads, *setting)
        scheduler.side_by_side("trace", plan.subjects, trace_subject)
    return found


def compare(plan, folder, budget):
    files = sorted(folder.glob("*/memory.json"))
    if not files:
        raise SystemExit(f"{folder} has no times: run `time` first.")
    runs = [load_run(each.parent) for each in files]
    latencies = [msgspec.json.decode(each.read_bytes()) for each in files]
    memory = Memory(**pd.DataFrame(latencies).astype(float).median().to_dict())
    model = trace.model_of(runs[0].record.machine, memory)
    print(model)
    cells, rows = traced(plan, trace.job_for(model, budget, has_what_ifs=False), trace.setup()), []
    for subject in plan.subjects:
        for workload in plan.workloads:
            key = subject.name, workload.name, workload.mode, workload.parameters, "p50_us"
            times = [t for run in runs if (row := run.find(*key)) for t in row.repeats if t]
            found, outcome = cells[subject.name, workload]
            us = {"predicted": found.total_cycles, **found.cycles}
            rows.append(
                {"subject": subject.name, "workload": label(workload), "measured": np.median(times)}
                | {"spread": np.subtract(*np.percentile(times, [75, 25])) / np.median(times)}
                | {name: cycles / found.ghz / 1e3 for name, cycles in us.items()}
                | outcome.counts
            )
    table = pd.DataFrame(rows).assign(ratio=lambda it: it.predicted / it.measured)
    table.to_csv(folder / "comparison.csv", index=False)
    return table


def label(workload):
    sizes = {k: v for k, v in workload.parameters.items() if k not in ("steps", "document_bytes")}
    return " ".join([workload.name, *map(str, sizes.values())])


def show(table):
    if table.subject.nunique() == 1:
        print(
            table[["workload", "measured", "predicted", "ratio", "branch_misses"]]
            .round(2)
            .to_string()
        )
    else:
        print("Predicted over measured time:")
        ratios = table.pivot_table("ratio", "subject", "workload", sort=False)
        print(ratios.round(2).to_string())
    errors = (table.ratio - 1).abs()
    print(
        f"{len(table)} cells: median error {errors.median():.1%}, worst {errors.max():.0%}, "
        f"{(errors <= 0.25).mean():.0%} within 25%. The clock's rounds have a median "
        f"interquartile range of {table.spread.median():.1%}."
    )
    times = table.set_index(["subject", "workload"])[["measured", "predicted"]]
    for change, (before, after) in PAIRS.items():
        if {before, after} <= set(table.subject):
            print(f"With {change}, the time is multiplied by:")
            print((times.loc[after] / times.loc[before]).T.round(2).to_string())


def against_valgrind(plan):
    """Both count valgrind's build, after a warm-up that is short enough for it to see it whole."""
    calls = PROTOCOLS["quick"].window_bytes // 2048
    lists = ("inputs", "input_bytes", "expected")
    workloads = [
        replace(
            each,
            warm_up=each.warm_up[: 4 * calls],
            **{n: getattr(each, n)[: calls + 1] for n in lists},
        )
        for each in plan.workloads[:1]
    ]
    plan = replace(plan, workloads=workloads)
    with tempfile.TemporaryDirectory() as scratch:
        run = measured(plan, Path(scratch), quick=True, probes=["valgrind"])
    model = trace.model_of(run.record.machine, Memory(1, 1, 1, 1, False))
    job = trace.job_for(model, replace(trace.FULL, calls=calls))
    cells = traced(plan, job, replace(trace.setup(), toolchain=valgrind.toolchain()))
    ratios = {
        subject: {
            name: outcome.counts[name]
            / run.find(subject, workload.name, workload.mode, workload.parameters, name).value
            for name in COUNTS
        }
        for (subject, workload), (_, outcome) in cells.items()
    }
    print("The trace's count over valgrind's:")
    print(pd.DataFrame(ratios).T.round(3).to_string())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("action", choices=["time", "compare", "valgrind"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--corpus", action="append", help=f"in place of {', '.join(CORPORA)}")
    parser.add_argument("--layout", action="append", help="a C file, in place of the examples")
    parser.add_argument("--subjects", help="only these, as a,b")
    parser.add_argument("--workloads", default="", help="only those whose names start so")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="trace as little as a quick run does")
    asked = parser.parse_args()
    if unknown := set(asked.groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    for name in asked.groups or GROUPS:
        print(f"\n== {name} ==", flush=True)
        plan = GROUPS[name](asked.corpus or CORPORA, asked.layout)
        if asked.subjects:
            wanted = asked.subjects.split(",")
            plan = replace(plan, subjects=[each for each in plan.subjects if each.name in wanted])
        workloads = [each for each in plan.workloads if each.name.startswith(asked.workloads)]
        plan = replace(plan, workloads=workloads)
        if asked.action == "time":
            time(plan, asked.folder / name, asked.rounds)
        elif asked.action == "compare":
            show(compare(plan, asked.folder / name, trace.QUICK if asked.quick else trace.FULL))
        else:
            against_valgrind(plan)


if __name__ == "__main__":
    main()
