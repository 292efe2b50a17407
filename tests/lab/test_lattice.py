"""The lattice's drawing says what the tokenizer did, and can be read."""

import warnings
from itertools import combinations

import pytest

from workbench import lab
from workbench.report.themes import styled
from workbench.studies.unigram.drawings.lattice import MOST_CHARACTERS, _draw
from workbench.studies.unigram.published import MODEL

SMALL_MODEL = "google-t5/t5-small"


@pytest.mark.parametrize("model", [MODEL, SMALL_MODEL])
def test_ties_and_special_tokens_go_the_tokenizers_way(model):
    runs = [before + sign * n for before in ("", "so ") for sign in "-.0*" for n in range(1, 30)]
    for text in [*runs, "a</s>b", "a <unk> b", "<extra_id_0>"]:
        found = lab.lattice(text, model)
        assert [edge.piece for edge in found.path] == found.tokens
        assert set(found.path) <= set(found.edges)


def drawn(found):
    """Each label of the drawing, with its size and its place."""
    with styled("blog"), warnings.catch_warnings():
        warnings.simplefilter("error")  # a missing glyph
        figure = _draw(found)
        figure.draw_without_rendering()
        texts = figure.axes[0].texts
        return [(t.get_text(), t.get_fontsize(), t.get_window_extent()) for t in texts]


def test_emoji_differ_and_unknown_characters_are_no_pieces():
    found = lab.lattice("a🦕🤣", SMALL_MODEL)
    assert found.unknown == {"🦕", "🤣"}
    labels = [text for text, *_ in drawn(found)]
    assert labels.count("unk") == 2
    assert {"U+\n1F995", "U+\n1F923"} <= set(labels)
    assert found.chart().data.query("unknown")["piece"].tolist() == ["🦕", "🤣"]
    assert "1F923" in [text for text, *_ in drawn(lab.lattice("🤣"))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("draw", ["draw_pipeline", "draw_streams", "draw_merges"])
def test_the_other_diagrams_tell_emoji_apart_too(draw):
    assert getattr(lab, draw)("🤣").png != getattr(lab, draw)("🤔").png


def test_a_text_at_the_limit_is_legible():
    found = lab.lattice("The quick brown fox jumps over uncharacteristically lazy cat"[:-1])
    assert len(found.text) == MOST_CHARACTERS
    labels = drawn(found)
    assert min(size for _, size, _ in labels) >= 7
    assert not any(a.overlaps(b) for (*_, a), (*_, b) in combinations(labels, 2))
