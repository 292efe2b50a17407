"""Users' own tries: checking, timing and disassembling them."""
