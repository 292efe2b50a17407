"""Python's handle on the loop that calls every subject (`native/probes/loop.c`)."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from workbench.native.build import Kernel, import_binary

KERNEL = Kernel(
    "loop",
    ("probes/loop.c",),
    """
    size_t time_calls(void *call, void *inputs, void *errors, uint64_t budget_ns, uint64_t *ns);
    void make_calls(void *call, void *inputs, void *errors, void *window);
    """,
)

_FOREVER_NS = 2**63


class Loop:
    def __init__(self, binary: Path, call: Callable[[Any], Any] | None) -> None:
        module = import_binary(binary, binary.stem)
        self._ffi, self._lib, self._call = module.ffi, module.lib, call

    def time(self, inputs: Sequence[Any], budget_s: float = float("inf")) -> list[int]:
        """Nanoseconds for each input, stopping early once the budget is spent."""
        ns = self._ffi.new("uint64_t[]", [1] * len(inputs))  # written, so no page faults later
        done = self._run(self._lib.time_calls, inputs, int(min(budget_s * 1e9, _FOREVER_NS)), ns)
        return list(ns[0:done])

    def call(self, inputs: Sequence[Any], window: int = 0) -> None:
        """Call on each input. `window` is the address of a probe's `window_switch`."""
        self._run(self._lib.make_calls, inputs, self._ffi.cast("void *", window))

    def _run(self, function: Callable[..., Any], inputs: Sequence[Any], *arguments: Any) -> Any:
        if self._call is None:
            raise TypeError("this subject reports its own figures and has no call to measure")
        errors: list[BaseException] = []
        objects = [self._call, list(inputs), errors]
        result = function(*(self._ffi.cast("void *", id(each)) for each in objects), *arguments)
        if errors:
            raise errors[0]
        return result
