"""One tokenizer between threads, across fork, and through pickle."""

import copy
import multiprocessing
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from reference import MODELS, tokenizer_of
from samples import documents, edge_cases

TEXTS = (documents() + edge_cases()) * 2


def flat(tokenizer, threads=1):
    return tokenizer.encode_batch(TEXTS, threads=threads).ids.tobytes()


@pytest.mark.parametrize("name", MODELS)
def test_threads_change_nothing(name):
    tokenizer = tokenizer_of(name)
    expected = np.concatenate([tokenizer.encode(text) for text in TEXTS]).tobytes()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda threads: flat(tokenizer, threads), [1, 2, 3, 7] * 3)) == {
            expected
        }
        assert np.concatenate(list(pool.map(tokenizer.encode, TEXTS))).tobytes() == expected


def test_the_first_bad_item_is_named_whichever_thread_meets_it():
    with pytest.raises(ValueError, match=f"item {len(TEXTS)} of the batch"):
        tokenizer_of("xlm-r").encode_batch([*TEXTS, "\ud800", *TEXTS, "\ud800"], threads=3)


def send(connection):
    connection.send(flat(tokenizer_of("xlm-r"), threads=2))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_fork_while_another_thread_encodes():
    tokenizer, stop = tokenizer_of("xlm-r"), threading.Event()
    expected = flat(tokenizer)

    def keep_encoding():
        while not stop.is_set():
            flat(tokenizer, threads=2)

    busy = threading.Thread(target=keep_encoding)
    busy.start()
    try:
        for _ in range(4):
            ours, theirs = multiprocessing.Pipe()
            child = multiprocessing.get_context("fork").Process(target=send, args=[theirs])
            child.start()
            assert ours.poll(60) and ours.recv() == expected
            child.join()
    finally:
        stop.set()
        busy.join()


@pytest.mark.parametrize("name", MODELS)
def test_pickle_and_copy(name):
    tokenizer = tokenizer_of(name)
    pickled = pickle.dumps(tokenizer)
    assert flat(pickle.loads(pickled)) == flat(copy.deepcopy(tokenizer)) == flat(tokenizer)
    assert pickle.dumps(tokenizer) == pickled  # libraries that cache by fingerprint rely on it
