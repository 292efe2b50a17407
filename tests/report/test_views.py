from dataclasses import replace

import pytest
from msgspec import structs

from workbench.harness.record import SubjectRecord
from workbench.harness.run import Run
from workbench.harness.runner import run_study
from workbench.lab import reference
from workbench.report import palette, tables_of
from workbench.studies import STUDIES, find_study, kernels
from workbench.studies.options import StudyOptions


def test_a_users_study_named_like_ours_keeps_its_results(tmp_path):
    subjects = [kernels.python_function(abs)]
    workloads = [kernels.cases("numbers", [(n,) for n in range(8)], abs)]
    study = replace(kernels.study("mine", "Mine", subjects, workloads), name="library")
    run = run_study(study, StudyOptions(quick=True, probes=["clock"], rounds=1), tmp_path)
    assert [view.name for view, _ in tables_of(run, "Results")] == ["cells"]


@pytest.mark.parametrize("name", STUDIES)
def test_each_stage_has_a_colour_of_its_own(name):
    colours = [palette.COLOURS[stage.colour] for stage in find_study(name).stages]
    assert len(set(colours)) == len(colours)


def test_no_two_subjects_share_a_colour():
    subjects = [SubjectRecord(f"s{n}", "user", "", colour="sky" * (n > 60)) for n in range(64)]
    run = Run(structs.replace(reference.load("machine").record, subjects=subjects))
    assert len({palette.colour(run, each.name) for each in subjects}) == 64
    assert palette.colour(run, "s61") == palette.COLOURS["sky"][0]
