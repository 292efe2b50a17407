"""From the text of a `tokenizer.json` to the tables of its model family."""

from workbench.tokenizer import schema
from workbench.tokenizer.store import Source
from workbench.tokenizer.unicode import Record
from workbench.tokenizer.unigram import compile_unigram


def compile_source(source: Source) -> Record:
    try:
        file = schema.parse(source.json)
        if file.family != "Unigram":
            raise schema.unsupported("model type", file.family)
        return {"family": file.family, **compile_unigram(file, source.exact_scores)}
    except schema.ModelError as error:
        raise schema.ModelError(f"Cannot use {source.name}: {error}.") from None
