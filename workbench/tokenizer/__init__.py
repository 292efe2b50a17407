"""`tokenizer.json` to tables, and the library that encodes and decodes with them."""

from workbench.tokenizer.batch import Batch
from workbench.tokenizer.options import Padding, Truncation
from workbench.tokenizer.swap import accelerate
from workbench.tokenizer.tokenizer import Tokenizer

__all__ = ["Batch", "Padding", "Tokenizer", "Truncation", "accelerate"]
