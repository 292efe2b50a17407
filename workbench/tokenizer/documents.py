"""Lines of text in batches for `encode_batch`, as docs/scaling.md uses them."""

from collections.abc import Iterator
from typing import BinaryIO

from workbench.corpus.lines import BadLine, Block, read_blocks
from workbench.errors import WorkbenchError


def read_text(stream: BinaryIO, name: str) -> Iterator[list[str]]:
    r"""Each line is a document, an empty one too, so that rows and lines correspond.

    >>> from io import BytesIO
    >>> [line for lines in read_text(BytesIO(b"a\r\n\r\nb"), "a.txt") for line in lines]
    ['a', '', 'b']
    """
    try:
        yield from map(Block.lines, read_blocks(stream))
    except BadLine as error:
        raise WorkbenchError(f"{name}, {error}.") from None
