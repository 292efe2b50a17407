"""Both APIs, through their official clients where there is one."""

import json
from contextlib import closing

import numpy as np
import openai
import psutil
import pytest
from huggingface_hub import InferenceClient
from prometheus_client.parser import text_string_to_metric_families
from running_servers import cosines, serving
from sentence_transformers import CrossEncoder, SentenceTransformer
from tokenizers import Tokenizer

KEY = "s3cret"
TEXTS = ["the thing", "é 日本", "long " * 100, "a"]
LIMITS = ("--max-body-bytes", 400_000, "--max-inputs", 200, "--max-queued-tokens", 10_000)


@pytest.fixture(scope="module")
def server(embedder):
    options = ("--precision", "int16", "--replicas", 2, "--name", "tiny/a", "--prompt", "doc=d: ")
    with serving(embedder, *options, *LIMITS, key=KEY) as running:
        yield running


@pytest.fixture(scope="module")
def reference(embedder):
    return SentenceTransformer(str(embedder))


@pytest.fixture(scope="module")
def oracle(embedder):
    tokenizer = Tokenizer.from_file(str(embedder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def same(ours, theirs):
    return cosines(np.array(ours), theirs).min() > 0.99999


def test_the_openai_client(server, reference, oracle):
    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0)

    def embed(inputs, **options):
        reply = client.embeddings.create(model="tiny/a", input=inputs, **options)
        assert [each.index for each in reply.data] == list(range(len(reply.data)))
        return np.array([each.embedding for each in reply.data])

    expected, ids = reference.encode(TEXTS), [each.ids for each in oracle.encode_batch(TEXTS)]
    for inputs in (TEXTS, ids):
        assert same(embed(inputs), expected) and same(embed(inputs[0]), expected[0])
    np.testing.assert_array_equal(embed(TEXTS), embed(TEXTS, encoding_format="float"))
    short = embed(TEXTS, dimensions=10)
    assert same(short, expected[:, :10]) and np.allclose(np.linalg.norm(short, axis=1), 1)
    usage = client.embeddings.create(model="any", input=TEXTS).usage
    assert usage.prompt_tokens == usage.total_tokens == sum(min(len(each), 96) for each in ids)
    assert [each.id for each in client.models.list()] == [client.models.retrieve("tiny/a").id]
    with pytest.raises(openai.BadRequestError, match="Input 1 is empty") as raised:
        embed(["a", ""])
    assert set(raised.value.body) == {"message", "type", "param", "code"}
    with pytest.raises(openai.BadRequestError, match="check_embedding_ctx_length=False"):
        embed([[15, 19]])
    with pytest.raises(openai.AuthenticationError):
        client.with_options(api_key="wrong").models.list()


def test_the_hugging_face_client(server, reference):
    client, expected = InferenceClient(server.url, token=KEY), reference.encode(TEXTS)
    assert same(client.feature_extraction(TEXTS), expected)
    raw = client.feature_extraction(TEXTS[0], normalize=False, prompt_name="query")
    np.testing.assert_allclose(raw[0], reference.encode(TEXTS[0], prompt_name="query"), atol=1e-2)
    similar = client.sentence_similarity(TEXTS[0], [*TEXTS[1:], ""])
    expected = reference.encode([*TEXTS, ""])
    np.testing.assert_allclose(similar, cosines(expected[[0] * 4], expected[1:]), atol=1e-3)
    client = InferenceClient(server.url, provider="hf-inference", token=KEY)
    assert client.health_check() and client.get_endpoint_info()["max_input_length"] == 96


def test_a_large_request_is_split_and_comes_back_in_order(server, reference):
    texts = [f"{number} " * (1 + number % 17) for number in range(200)]
    before = server.metric("te_batch_next_size_count")
    assert same(server.embed(texts), reference.encode(texts))
    assert server.metric("te_batch_next_size_count") - before > 2


def test_prompts_ids_and_truncation(server, reference, oracle):
    assert same(server.embed("x", prompt_name="doc"), reference.encode("d: x"))
    text = " ".join(map(str, range(100)))
    ids = oracle.encode(text).ids
    left = server.embed([text, ids], truncation_direction="Left")
    assert same(left, server.embed([[ids[0], *ids[-95:]]] * 2))
    assert not same(left[0], reference.encode(text))
    assert server.embed("x" * 93, truncate=False).shape == (1, 64)  # exactly 96 tokens
    assert same(server.embed("ab " * 100_000), reference.encode("ab " * 100))


def test_tokenize_gives_offsets_in_bytes(server, oracle):
    text = "thé 日本 <s> ☃ " + "a " * 200
    (tokens,) = server.get("/tokenize", {"inputs": text, "prompt_name": "query"})
    text = "q: " + text
    expected = oracle.encode(text)
    assert [each["id"] for each in tokens] == expected.ids
    assert tokens[0] == {"id": 0, "text": "<s>", "special": True, "start": None, "stop": None}
    for token, (start, stop) in list(zip(tokens, expected.offsets, strict=True))[1:-1]:
        spelled = text.encode()[token["start"] : token["stop"]].decode()
        assert spelled == token["text"] == text[start:stop] and not token["special"]
    bare = server.get("/tokenize", {"inputs": ["a", "the"], "add_special_tokens": False})
    assert list(map(len, bare)) == [1, 1]


def test_decode(server, oracle):
    rows = [[*oracle.encode(text).ids, 2**32 - 1] for text in TEXTS]
    assert server.get("/decode", {"ids": rows}) == oracle.decode_batch(rows)
    whole = server.get("/decode", {"ids": rows[0], "skip_special_tokens": False})
    assert whole == [oracle.decode(rows[0], skip_special_tokens=False)]
    assert server.get("/decode", {"ids": []}) == [""]


@pytest.mark.parametrize(
    ("path", "content", "status", "cause"),
    [
        ("/embed", b"{", 400, "not JSON"),
        ("/embed", b'{"inputs": "\xff"}', 400, "not JSON in UTF-8"),
        ("/embed", rb'{"inputs": "\ud800 "}', 400, "not JSON"),
        ("/embed", b'{"x": ' + b"[" * 100_000, 400, "not JSON"),
        ("/embed", {}, 422, "`inputs`"),
        ("/embed", {"inputs": []}, 400, "no inputs"),
        ("/embed", {"inputs": ""}, 400, "is empty"),
        ("/embed", {"inputs": [[]]}, 400, "is empty"),
        ("/embed", {"inputs": ["a", 1]}, 422, "neither a text nor"),
        ("/embed", {"inputs": [1, "a"]}, 422, "nothing but ids"),
        ("/embed", {"inputs": [1.5]}, 422, "inputs"),
        ("/embed", {"inputs": [0, -1, 2]}, 422, "an id outside"),
        ("/embed", {"inputs": [[0, 2], [0, 2**40, 2]]}, 422, "Input 1 has an id outside"),
        ("/embed", {"inputs": [5, 6]}, 400, "check_embedding_ctx_length=False"),
        ("/embed", {"inputs": [[0, 5, 2], [0, 99_999]]}, 400, "Input 1 is not this model's"),
        ("/embed", {"inputs": "a", "dimensions": 65}, 422, "from 1 to 64"),
        ("/embed", {"inputs": "a", "dimensions": 0}, 422, "from 1 to 64"),
        ("/embed", {"inputs": "a", "prompt_name": "nope"}, 422, "no prompt 'nope'"),
        ("/embed", {"inputs": ["a", "x" * 94], "truncate": False}, 422, "Input 1 is over 96"),
        ("/embed", {"inputs": [0, *[5] * 95, 2], "truncate": False}, 422, "over 96 tokens"),
        ("/embed", {"inputs": ["a"] * 201}, 413, "--max-inputs"),
        ("/embed", {"inputs": "a" * 400_000}, 413, "--max-body-bytes"),
        ("/embed", {"inputs": ["x" * 99] * 200}, 413, "--max-queued-tokens"),
        ("/tokenize", {"inputs": "x" * 300_000}, 413, "at most 262,144"),
        ("/rerank", {"query": "a", "texts": ["a"]}, 424, "not a reranker"),
        ("/decode", {"ids": [1, [2]]}, 422, "a list of such lists"),
        ("/decode", {"ids": [-1]}, 422, ">= 0"),
        ("/decode", {"ids": [[1]] * 201}, 413, "--max-inputs"),
        ("/nowhere", None, 404, "Not Found"),
        ("/embed", None, 405, "Not Allowed"),
    ],
    ids=lambda each: str(each)[:30],
)
def test_bad_requests_name_their_cause(server, path, content, status, cause):
    found, reply = server.ask(path, content)
    assert found == status and cause in reply["error"] and reply["error_type"]
    assert server.metric("workbench_queued_tokens") == 0


def test_a_large_body_is_refused_before_it_is_sent_or_as_it_streams(server):
    with closing(server.connect()) as connection:
        connection.request("POST", "/embed", b"", server.headers | {"content-length": str(10**12)})
        assert connection.getresponse().status == 413
    with closing(server.connect()) as connection:
        connection.request("POST", "/embed", iter([b" " * 100_000] * 5), server.headers)
        assert connection.getresponse().status == 413
    assert server.ask("/embed", b"\xef\xbb\xbf" + json.dumps({"inputs": "a"}).encode())[0] == 200


def test_the_key_guards_all_but_health(server):
    body = {"inputs": "a", "input": "a"}
    posts = ["/", "/embed", "/rerank", "/similarity", "/tokenize", "/embeddings", "/v1/embeddings"]
    asked = dict.fromkeys(posts, body) | dict.fromkeys(["/info", "/metrics", "/v1/models"])
    for headers in ({}, {"authorization": "Bearer é"}, {"authorization": KEY}):
        assert {server.ask(*each, headers)[0] for each in asked.items()} == {401}
    assert server.ask("/decode", {"ids": [1]}, {})[0] == 401
    assert {server.ask(path, headers={}) for path in ("/health", "/ping", "/")} == {(200, "")}


def test_only_the_gateway_has_a_port_and_that_on_the_loopback(server):
    processes = map(psutil.Process, [server.process.pid, *server.pids()])
    sockets = [each for process in processes for each in process.net_connections("inet")]
    assert [each.laddr.ip for each in sockets if each.status == "LISTEN"] == ["127.0.0.1"]


def test_metrics_count(server):
    before = server.metric("te_request_success")
    server.embed("a")
    assert server.metric("te_request_success") == before + 1
    names = {each.name for each in text_string_to_metric_families(server.get("/metrics"))}
    assert {"te_request_count", "te_queue_size", "te_request_queue_duration"} <= names


def test_reranking(reranker):
    texts = [*TEXTS, ""]
    pairs = [("the query", text) for text in texts]
    expected = CrossEncoder(str(reranker)).predict(pairs)
    with serving(reranker, "--precision", "int16") as server:
        ranked = server.get("/rerank", {"query": "the query", "texts": texts, "return_text": True})
        order = np.argsort(-expected).tolist()
        assert [(each["index"], each["text"]) for each in ranked] == [(i, texts[i]) for i in order]
        np.testing.assert_allclose([each["score"] for each in ranked], expected[order], atol=2e-3)
        assert list(server.get("/info")["model_type"]) == ["reranker"]
        assert server.ask("/embed", {"inputs": "a"})[0] == 424
        assert server.ask("/v1/embeddings", {"input": "a"})[0] == 400
        assert server.ask("/rerank", {"query": "", "texts": ["a"]})[0] == 400
        assert server.ask("/rerank", {"query": "q" * 10**6, "texts": ["a"] * 100})[0] == 413
