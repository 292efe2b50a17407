"""From the text of a `tokenizer.json` to the tables of its model family."""

from workbench.tokenizer import schema
from workbench.tokenizer.models.bpe import compile_bpe
from workbench.tokenizer.models.unigram import compile_unigram
from workbench.tokenizer.models.wordpiece import compile_wordpiece
from workbench.tokenizer.records import Compiled


def compile_tables(json: bytes, name: str, exact_scores: bool) -> Compiled:
    try:
        file = schema.parse(json)
        match family := file.family:
            case "Unigram":
                return compile_unigram(file, exact_scores)
            case "BPE":
                return compile_bpe(file)
            case "WordPiece":
                return compile_wordpiece(file)
            case _:
                raise schema.unsupported("model type", family)
    except schema.ModelError as error:
        raise schema.ModelError(f"Cannot use {name}: {error}.") from None
