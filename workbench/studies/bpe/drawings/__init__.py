"""Diagrams of BPE's splitting and merging."""
