"""The gateway: HTTP in, token ids out to the replicas."""
