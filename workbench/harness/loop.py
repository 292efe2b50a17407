"""Python's handle on the loop that calls every subject (`native/probes/loop.c`)."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from workbench.native.build import Kernel, import_binary

KERNEL = Kernel(
    "loop",
    ("probes/loop.c",),
    """
    typedef struct { uint64_t wall_ns, cpu_ns, page_faults; } usage;
    size_t time_calls(void *call, void *inputs, void *errors, uint64_t budget_ns, uint64_t *ns,
                      usage *used);
    void make_calls(void *call, void *inputs, void *errors, void *window, size_t lead_in);
    void call_in_steps(void *call, void *inputs, void *errors, void *between, void *next);
    """,
)

_FOREVER_NS = 2**63


class Loop:
    def __init__(self, binary: Path, call: Callable[[Any], Any] | None) -> None:
        module = import_binary(binary, binary.stem)
        self._ffi, self._lib, self._call = module.ffi, module.lib, call
        self.reset_usage()

    def aim_at(self, call: Callable[[Any], Any] | None) -> None:
        self._call = call

    def reset_usage(self) -> None:
        """`usage` adds up `wall_ns`, `cpu_ns` and `page_faults` over the timings from now on."""
        self.usage = self._ffi.new("usage *")

    def time(self, inputs: Sequence[Any], budget_s: float = float("inf")) -> list[int]:
        """Nanoseconds for each input, stopping early once the budget is spent."""
        ns = self._ffi.new("uint64_t[]", [1] * len(inputs))  # written, so no page faults later
        budget_ns = int(min(budget_s * 1e9, _FOREVER_NS))
        done = self._run(self._lib.time_calls, inputs, budget_ns, ns, self.usage)
        return list(ns[0:done])

    def call(self, inputs: Sequence[Any], window: int = 0, lead_in: Sequence[Any] = ()) -> None:
        """Call on each input. `window`, the address of a `window_switch`, leaves out `lead_in`."""
        switch = self._ffi.cast("void *", window)
        self._run(self._lib.make_calls, [*lead_in, *inputs], switch, len(lead_in))

    def call_in_steps(self, inputs: Sequence[Any], between: int, place: int) -> None:
        """For ever: call the C at `between`, then the subject on the input numbered at `place`."""
        addresses = (self._ffi.cast("void *", each) for each in (between, place))
        self._run(self._lib.call_in_steps, inputs, *addresses)

    def _run(self, function: Callable[..., Any], inputs: Sequence[Any], *arguments: Any) -> Any:
        if self._call is None:
            raise TypeError("this subject reports its own figures and has no call to measure")
        errors: list[BaseException] = []
        objects = [self._call, list(inputs), errors]
        result = function(*(self._ffi.cast("void *", id(each)) for each in objects), *arguments)
        if errors:
            raise errors[0]
        return result
