"""The model families, and the C that belongs to each."""

from dataclasses import dataclass

from workbench.native.build import Kernel
from workbench.tokenizer.structs import declarations

_SHARED_HEADERS = (
    *("memory/arena.h", "tokenizer/text/splitter.h", "tokenizer/text/pipeline.h"),
    "tokenizer/text/post_processor.h",
    *("tokenizer/symbols/tables.h", "tokenizer/library/decode_tables.h"),
)
_LIBRARY_FUNCTIONS = """
typedef ... encoder;
encoder *new_encoder(const void *model, const void *prebuilt, const decoder_tables *decoder);
void free_encoder(encoder *);
"""


@dataclass(frozen=True)
class Family:
    folder: str  # under native/; it has model.h, fast.c and offsets.h

    @property
    def model(self) -> str:
        """The struct that every stage gets, beside the `symbol_tables`."""
        return f"{self.folder}_model"

    def kernel(self, name: str, files: tuple[str, ...], functions: str) -> Kernel:
        headers = (*_SHARED_HEADERS, f"{self.folder}/model.h")
        # A stage's file comes first, so that it sees no names but those that it includes.
        return Kernel(name, (files[0], *headers, *files[1:]), declarations(*headers) + functions)

    def library(self) -> Kernel:
        files = (f"{self.folder}/fast.c", f"{self.folder}/offsets.h", "tokenizer/python/library.h")
        return self.kernel(self.folder + "_library", files, _LIBRARY_FUNCTIONS)


FAMILIES = {name: Family(name.lower()) for name in ("Unigram", "BPE", "WordPiece")}
