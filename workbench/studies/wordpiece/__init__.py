"""The WordPiece study: BERT's tokenizer, stage by stage. It has no published figures."""
