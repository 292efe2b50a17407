"""The cost model: on times made from known costs, and on the reference run."""

from dataclasses import replace

import numpy as np
import pytest

from workbench import WorkbenchError, lab
from workbench.lab import costs, runs


@pytest.fixture(scope="module")
def model():
    return lab.cost_model(lab.open_run("reference"), lab.open_run("reference", "machine"))


def test_known_costs_are_recovered(model):
    cells = model.cells.sample(300, replace=True, random_state=0).reset_index(drop=True)
    chance = np.random.default_rng(0)

    def counts(typical):
        return typical * np.exp(chance.normal(0, 2, len(cells)))

    cells["l3_misses"] = counts(300)
    cells["l2_misses"] = cells["l3_misses"] + counts(3000)
    cells["l2_accesses"] = cells["l2_misses"] + counts(10_000)
    for name in ("branch_misses", "tlb_walks", "allocations"):
        cells[name] = counts(3000)
    truth = model.prices * [0.8, 0.9, 0.3, 1, 0.2, 0.6, 0.5]
    fitted = replace(model, cells=cells.assign(p50_us=costs._events(cells) @ truth / 1e3))
    assert list(fitted.costs) == pytest.approx(list(truth), rel=0.03)


def test_a_subjects_own_time_and_its_twins_do_not_inform_its_prediction(model):
    twins = model.cells["subject"].isin(["packed", "hugepages"])
    times = model.cells["p50_us"].where(~twins, 1e4)
    spoiled = replace(model, cells=model.cells.assign(p50_us=times))
    before, after = model.errors["predicted_us"], spoiled.errors["predicted_us"]
    assert list(after[twins]) == pytest.approx(list(before[twins]))
    assert list(after[~twins]) != pytest.approx(list(before[~twins]), rel=0.01)


def test_the_reference_runs_error_is_within_a_quarter(model):
    assert model.cells["subject"].nunique() >= 12
    assert model.median_error <= 0.25


def test_an_l2_as_large_as_l3_leaves_no_l3_hits(model):
    caches = model.run.record.machine.caches
    assert model.breakdown({"L2": caches["L3"].size})["L3 hit"].abs().max() < 1e-9
    assert np.allclose(model.breakdown({"L2": caches["L2"].size}), model.breakdown())


def test_refusals(model):
    with pytest.raises(WorkbenchError, match="needs 4 subjects"):
        lab.cost_model(runs.narrowed(model.run, ["darts", "packed"]), model.machine)
    with pytest.raises(WorkbenchError, match="no 'ram'"):
        model.breakdown(factors={"ram": 2})


@pytest.mark.parametrize("seed", range(5))
def test_a_further_level_never_costs_less_so_a_smaller_cache_is_never_faster(model, seed):
    noise = np.exp(np.random.default_rng(seed).normal(0, seed / 4, len(model.cells)))
    fitted = replace(model, cells=model.cells.assign(p50_us=model.cells["p50_us"] * noise))
    assert fitted.costs[["L2 hit", "L3 hit", "memory"]].is_monotonic_increasing
    for smaller in ({"L2": 2**17}, {"L3": 2**21}):
        change = fitted.breakdown(smaller).sum(axis=1) - fitted.breakdown().sum(axis=1)
        assert change.min() > -1e-6
