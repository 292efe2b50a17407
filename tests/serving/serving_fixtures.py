import pytest

from workbench.serving.folders import open_model


def opened(folder):
    """Here the libraries are already imported, which would take each server seconds."""
    return open_model(folder).folder


@pytest.fixture(scope="session")
def embedder(tmp_path_factory):
    import tiny_models

    folder = tmp_path_factory.mktemp("embedder")
    return opened(tiny_models.save_embedder(folder, prompts={"query": "q: "}))


@pytest.fixture(scope="session")
def reranker(tmp_path_factory):
    import tiny_models

    return opened(tiny_models.save_network(tmp_path_factory.mktemp("reranker"), ranks=True))
