"""`Drafter`, as its users call it."""

import gc
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from drafting import stream

from workbench import Drafter, WorkbenchError
from workbench.drafter import StaticCache, rules

REPEATING = [1, 2, 3, 1, 2, 3]


@pytest.mark.parametrize("seed", range(8))
def test_any_order_of_calls_follows_the_rules(seed, tmp_path):
    rng = random.Random(seed)
    words = rng.sample(range(200_000), rng.choice([3, 12, 60]))
    corpus = stream(rng, words, 500)
    drafter, plain = Drafter(corpus), rules.PlainDrafter(rules.count(corpus, [2]))
    for _ in range(300):
        action = rng.choices(["feed", "finish", "forget", "save", "reload"], [40, 2, 1, 1, 1])[0]
        if action == "feed":
            tokens = stream(rng, words, rng.choice([0, 1, 1, 4, 70]))
            drafter.feed(tokens)
            plain.feed(tokens)
        elif action == "forget":
            drafter.finish(remember=False)
            plain.context, plain.history = {}, []
        elif action == "finish":
            drafter.finish()
            plain.finish()
        else:
            drafter.save(tmp_path / "cache")
            if action == "reload":
                drafter = Drafter.load(tmp_path / "cache", drafter.static)
                plain.finish()
        most = rng.randrange(12)
        assert drafter.draft(most) == plain.draft(most)


def test_ids_as_users_hold_them():
    array = np.array(REPEATING)
    forms = [tuple(REPEATING), iter(REPEATING), [REPEATING], list(array), array[None]]
    forms += [array.astype(kind) for kind in ("u1", "i2", "i4", "u4", ">i4", "u8")]
    forms.append(array.astype("i4").repeat(2)[::2])
    for ids in forms:
        drafter = Drafter()
        drafter.feed(ids)
        drafter.feed(np.int64(1))
        assert drafter.draft(np.int64(3)) == [2, 3, 1], ids


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (-1, "-1 .* out of range"),
        ([1, 2**31], "position 1.* out of range"),
        ([1, 2**70], "out of range"),
        ([1] * 99 + [-100], "-100 .at position 99"),
        (np.array([1, 2**31], np.uint32), "out of range"),
        (np.array([1, -1], np.int32), "out of range"),
        ([1, 2.5], "not float"),
        ([1, None], "not NoneType"),
        (True, "not bool"),
        ("1 2", "tokenize the text"),
        (b"1234", "tokenize the text"),
        ([[1, 2], [3, 4]], "shape"),
        ([[1, 2], [3]], "one sequence"),
    ],
)
def test_bad_ids_are_refused_and_none_is_fed(ids, message):
    drafter = Drafter()
    drafter.feed(REPEATING)
    for take in (drafter.feed, StaticCache.build):
        with pytest.raises(WorkbenchError, match=message):
            take(ids)
    assert drafter.draft(3) == [1, 2, 3]


@pytest.mark.parametrize("most", [-1, 65_537, 2**70, 1.5, None])
def test_bad_draft_lengths(most):
    with pytest.raises(WorkbenchError, match="0 to 65,536 tokens"):
        Drafter().draft(most)


def test_threads_share_a_static_cache():
    tokens = stream(random.Random(0), range(50), 4000)
    static = StaticCache.build(tokens)

    def drafts(cache):
        drafter = Drafter(cache)
        return [drafter.feed(token) or drafter.draft() for token in tokens]

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(drafts, [static] * 4))
    assert found == [drafts(pickle.loads(pickle.dumps(static)))] * 4


def test_a_bound_call_outlives_its_drafter():
    drafter = Drafter([5, 6, 7, 5, 6, 7])
    drafter.feed([5, 6])
    draft = drafter._draft
    del drafter
    gc.collect()
    assert draft(1) == [7]
    with pytest.raises(TypeError, match="save"):
        pickle.dumps(Drafter())
