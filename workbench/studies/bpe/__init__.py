"""The BPE study: the gains of Hugging Face `tokenizers` 1.0 one step at a time, then ours."""
