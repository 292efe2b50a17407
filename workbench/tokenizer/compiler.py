"""From the text of a `tokenizer.json` to the tables of its model family."""

from workbench.tokenizer import schema
from workbench.tokenizer.models.bpe import compile_bpe
from workbench.tokenizer.models.unigram import compile_unigram
from workbench.tokenizer.models.wordpiece import compile_wordpiece
from workbench.tokenizer.unicode import Record


def compile_tables(json: bytes, name: str, exact_scores: bool) -> Record:
    try:
        file = schema.parse(json)
        match family := file.family:
            case "Unigram":
                tables = compile_unigram(file, exact_scores)
            case "BPE":
                tables = compile_bpe(file)
            case "WordPiece":
                tables = compile_wordpiece(file)
            case _:
                raise schema.unsupported("model type", family)
    except schema.ModelError as error:
        raise schema.ModelError(f"Cannot use {name}: {error}.") from None
    return {"family": family, **tables}
