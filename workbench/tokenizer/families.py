"""The model families, and the C that belongs to each."""

from dataclasses import dataclass

from workbench.native.build import Kernel
from workbench.tokenizer.structs import declarations

_SHARED_HEADERS = ("memory/types.h", "text/types.h", "text/template_types.h", "library/types.h")
_LIBRARY_FUNCTIONS = """
typedef ... encoder;
encoder *new_encoder(const void *model, const void *prebuilt, const decoder_tables *decoder);
void free_encoder(encoder *);
"""


@dataclass(frozen=True)
class Family:
    folder: str  # under native/
    headers: tuple[str, ...]  # they declare the two structs below
    model: str  # what every stage gets
    prebuilt: str  # what our own stages get as well
    library_header: str

    def kernel(self, name: str, files: tuple[str, ...], functions: str) -> Kernel:
        headers = (*_SHARED_HEADERS, *self.headers)
        # A stage's file comes first, so that it sees no names but those that it includes.
        return Kernel(name, (files[0], *headers, *files[1:]), declarations(*headers) + functions)

    def library(self) -> Kernel:
        files = (f"{self.folder}/fast.c", self.library_header, "python/library.h")
        return self.kernel(self.folder + "_library", files, _LIBRARY_FUNCTIONS)


FAMILIES = {
    "Unigram": Family(
        "unigram",
        ("unigram/types.h", "unigram/symbols/types.h"),
        "unigram_model",
        "symbol_tables",
        "unigram/symbols/library.h",
    ),
}
