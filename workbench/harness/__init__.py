"""Measure subjects in pinned worker processes. Nothing here knows what a tokenizer is."""
