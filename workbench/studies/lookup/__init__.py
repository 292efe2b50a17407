"""The prompt-lookup study: drafting tokens from n-gram counts, as llama.cpp does."""
