import pytest


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    import tiny_models

    return tiny_models.save_embedder(tmp_path_factory.mktemp("embedder"), prompts={"query": "q: "})


@pytest.fixture(scope="session")
def reranker(tmp_path_factory):
    import tiny_models

    return tiny_models.save_network(tmp_path_factory.mktemp("reranker"), ranks=True)
