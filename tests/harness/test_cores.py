"""Which core a run takes, on made-up machines, and what it says when the core was shared."""

from types import SimpleNamespace

import pytest
from toy_runs import toy

from workbench.harness import cores
from workbench.harness.probes import clock
from workbench.harness.results import Results
from workbench.harness.study import Plan
from workbench.harness.workload import Workload


def rated(file, *ratings):
    return {f"system/cpu/cpu{cpu}/{file}": rating for cpu, rating in enumerate(ratings)}


@pytest.mark.parametrize(
    "files",
    [
        {"cpu_core/cpus": "0-1", "cpu_atom/cpus": "2", "cpu_lowpower/cpus": "3"},
        rated("cpu_capacity", 1024, 1024, 446, 446),
        rated("cpufreq/cpuinfo_max_freq", 5157000, 5157000, 3289000, 3289000),
        rated("acpi_cppc/highest_perf", 202, 208, 135, 135),
    ],
    ids=["Intel", "Arm", "Zen 5c", "Zen 5c without cpufreq"],
)
def test_the_default_core_is_a_performance_core(tmp_path, monkeypatch, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "CPUS", tmp_path / "system/cpu")
    monkeypatch.setattr(cores, "allowed", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(cores, "busy_now", dict)
    monkeypatch.setattr(cores, "_hold", lambda *_: True)
    with cores.claim() as chosen:
        assert chosen == [1]


def test_a_later_crash_keeps_the_mark_of_contention():
    subject, workload = cell = toy("s", None), Workload("w", "replay", {})
    results = Results(Plan([subject], [workload]))
    results.skip(*cell, "crashed")
    turns = {0: clock._Turn({"p50_us": 1}, 9, "shared")}
    clock._summarize(SimpleNamespace(results=results), *cell, turns)
    found = results.get(*cell, "p50_us")
    assert found.contended and "crashed" in found.note
