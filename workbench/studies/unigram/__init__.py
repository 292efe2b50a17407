"""The Unigram study: from a hash-map trie to `fast`, one idea at a time."""
