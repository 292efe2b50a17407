"""The two studies, and the published reference workload."""

import os
import sys
from importlib.util import find_spec

import pytest
from replaying import BY_NAME, binary_of

import workbench
from workbench import WorkbenchError
from workbench.drafter import StaticCache
from workbench.report import CHARTS, TABLES, plot
from workbench.studies.lookup import llama, speculation
from workbench.studies.lookup.stages import StageDrafter
from workbench.studies.lookup.texts import REFERENCE, open_texts

ONCE = {"quick": True, "rounds": 1, "probes": "clock", "html": False}


def figures(run, metric):
    return run.frame[run.frame.metric == metric].dropna(subset="value")


@pytest.mark.skipif("WORKBENCH_MIRROR" not in os.environ, reason="needs WikiText-2 in a mirror")
def test_the_reference_workload(tmp_path):
    (text,) = open_texts([REFERENCE])
    corpus, chunks = text.split(4096, 0)
    static = StaticCache.build(corpus)
    assert (len(corpus), len(text.ids) - len(corpus)) == (258_658, 295_876)
    assert (static.rows, static.followers, len(static.records())) == (97_561, 168_730, 3_301_060)
    assert len(static.packed) <= len(binary_of("precheck").pack(static.records()))

    def totals(name, records, chunks):
        stage = StageDrafter(binary_of(name))
        assert stage.open_static(stage.binary.pack(records))
        for chunk in chunks:
            stage.replay(chunk, 8)
        return stage.totals.drafted, stage.totals.accepted

    for name in BY_NAME:
        assert totals(name, b"", chunks[:3]) == (10_806, 2_480), name
        assert totals(name, static.records(), chunks[:3]) == (11_946, 2_816), name
    assert totals("fast", b"", chunks) == (266_660, 64_143)
    assert totals("fast", static.records(), chunks) == (293_581, 68_836)


def test_a_run_on_a_users_text(tmp_path):
    corpus = tmp_path / "licences.txt"
    corpus.write_text(
        "".join(f"Copy {n % 97} of part {n % 13} may be shared.\n" for n in range(300))
    )
    subjects = ["baseline", "precheck", "fast", "workbench", llama.NAME]
    run = workbench.run(
        "lookup", corpus=corpus, tokens=256, subjects=subjects, out=tmp_path / "run", **ONCE
    )
    measured = subjects if llama.is_installed() else subjects[:-1]
    assert set(figures(run, "draft_us").subject) == set(measured)
    for metric in ("drafted", "accepted"):
        ours = figures(run, metric).query("subject != 'llama.cpp'").groupby("static_percent").value
        assert list(ours.nunique()) == [1, 1, 1] and ours.min().min() > 0
    for metric in ("merge_us", "load_ms", "table_bytes", "peak_bytes"):
        assert set(figures(run, metric).subject) >= set(subjects[:-1])
    for name in ("ladder", "gains", "drafts", "costs", "load", "merge", "static-bytes"):
        assert len(TABLES[f"lookup-{name}"](run))
    assert CHARTS["lookup-ladder"](run).axes
    shares = plot.data_of(CHARTS["lookup-followers"](run)).groupby("subject").value.sum()
    assert list(shares) == pytest.approx([1, 1])


def test_calls_from_python(tmp_path):
    run = workbench.run("drafter", tokens=1000, subjects="workbench", out=tmp_path, **ONCE)
    assert figures(run, "accepted_per_call").value.item() > 0
    assert len(TABLES["drafter-calls"](run)) == 1


@pytest.mark.skipif(not find_spec("transformers"), reason="needs the serve extra")
def test_speculative_decoding_is_greedy_decoding():
    """A tiny random model soon repeats itself, but not always, so drafts are kept and refused."""
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=12, num_hidden_layers=1, initializer_range=0.3, **sizes)
    model, drafted, accepted = LlamaForCausalLM(config).double(), 0, 0
    for stop in range(3, 12):
        prompt = torch.randint(12, (1, 20))
        plain = model.generate(prompt, max_new_tokens=30, eos_token_id=stop)[0, 20:].tolist()
        result = speculation.decode(model, prompt[0].tolist(), 30, 8, {stop})
        assert result.tokens == plain
        drafted, accepted = drafted + result.drafted, accepted + result.accepted
    assert 10 < accepted < drafted


def test_decoding_says_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(WorkbenchError, match=r"pip install '\.\[serve\]'"):
        workbench.run("decoding", out=tmp_path, **ONCE)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"modes": "replay"}, "only mode is unseen"),
        ({"document_bytes": 2048}, "--tokens"),
        ({"tokens": 3}, "from 8 to"),
        ({"tokens": 1_000_000}, "Give more text"),
        ({"subjects": "darts"}, "darts"),
    ],
)
def test_options_that_make_no_sense(tmp_path, options, message):
    with pytest.raises(WorkbenchError, match=message):
        workbench.run("lookup", out=tmp_path, **ONCE, **options)
