from serving_fixtures import embedder, reranker  # noqa: F401 (fixtures)
