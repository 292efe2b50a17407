"""Diagrams of the Unigram search and its tables."""
