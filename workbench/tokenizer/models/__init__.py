"""One module for each family of models: from a `tokenizer.json` to the records that its C reads."""
