"""Large replies go out piece by piece, each made only when the client has taken the last."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from typing import NamedTuple

import msgspec
from starlette.responses import Response, StreamingResponse

from workbench.serving.ragged import Floats

JSON = "application/json"
PIECE_BYTES = 1 << 18
ROWS = msgspec.Raw(b"\0")  # where the list of rows goes. No JSON has this byte


class RowsReply(NamedTuple):
    """As JSON, rows take five times their memory."""

    rows: Floats
    item: Callable[[int, Floats], object]  # what a row becomes, given its index
    content: object = ROWS

    def pieces(self) -> Iterator[bytes]:
        before, _, after = msgspec.json.encode(self.content).partition(bytes(ROWS))
        count, step = len(self.rows), max(PIECE_BYTES // (5 * self.rows[0].nbytes), 1)
        for start in range(0, count, step):
            rows = enumerate(self.rows[start : start + step], start)
            items = msgspec.json.encode([self.item(*each) for each in rows])[1:-1]
            opening = b"," if start else before + b"["
            yield opening + items + (b"]" + after if start + step >= count else b"")


def slices(body: bytes) -> Iterator[bytes]:
    return (body[start : start + PIECE_BYTES] for start in range(0, len(body), PIECE_BYTES))


def response(first: bytes, rest: Iterator[bytes], headers: Mapping[str, str]) -> Response:
    if (second := next(rest, None)) is None:
        return Response(first, headers=headers, media_type=JSON)

    async def stream() -> AsyncIterator[bytes]:
        yield first + second
        for piece in rest:
            yield piece
            await asyncio.sleep(0)  # other requests get their turn

    return StreamingResponse(stream(), headers=headers, media_type=JSON)
