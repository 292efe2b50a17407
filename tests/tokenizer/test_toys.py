"""The toys are the same in every run, so that a test that passes once always does."""

import pytest
import toys


@pytest.mark.parametrize(
    ("train", "options"),
    [(toys._trained, [True]), (toys._trained_bpe, [True, True]), (toys._trained_wordpiece, ["##"])],
)
def test_training_again_gives_the_same_model(train, options):
    assert train.__wrapped__(*options) == train(*options)
