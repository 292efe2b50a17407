"""The library study: `Tokenizer` beside its peers, task by task, on a model of any family."""
