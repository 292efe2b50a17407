"""An embedding and reranking server: a gateway (HTTP), replicas (gRPC) and their engines."""
