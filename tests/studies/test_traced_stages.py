"""The trace probe follows the last stage of the other tokenizer studies, as it does Unigram's."""

import pytest

import workbench
from workbench.corpus.text import open_corpora
from workbench.harness import known_kernels
from workbench.harness.probes import trace
from workbench.harness.trace.model import Memory

pytestmark = pytest.mark.skipif(bool(trace.why_not()), reason=trace.why_not())


@pytest.mark.parametrize("study", ["bpe", "wordpiece"])
def test_the_last_stage_is_traced_to_its_lines_and_tables(study, tmp_path, monkeypatch):
    monkeypatch.setattr(known_kernels, "measure_memory", lambda *_: Memory(50, 300, 40, 8, True))
    monkeypatch.setattr(trace, "QUICK", trace.Budget(1e6, 3e5, 1e5))
    corpus = tmp_path / "prose.txt"
    corpus.write_text(open_corpora(["english"], limit=40_000)[0].text, encoding="utf-8")
    options = {"subjects": "fast", "tasks": "documents", "probes": "trace", "document_bytes": 2048}
    run = workbench.run(
        study, corpus=corpus, quick=True, html=False, out=tmp_path / "run", **options
    )
    counts = run.frame.query("metric == 'instructions'")
    assert set(counts.source) == {"simulated"}, set(counts.note)
    assert (counts.value > 2048).all() and len(run.traces) == len(counts)
    for each in run.traces:
        assert any(it.line and it.file in each.source for it in each.instructions)
        assert any(not table.name.startswith("[") for table in each.tables)
