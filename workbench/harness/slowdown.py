"""A subject made slower by a known share, for calibration."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter_ns
from typing import Any

from workbench.harness.subject import Launch, Loaded, Subject
from workbench.native.build import Toolchain


def stretched(subject: Subject, name: str, share: float) -> Subject:
    """After each call it spins for `share` of that call's time. A share of 0 is the control."""

    def launch(toolchain: Toolchain) -> Launch:
        inner = subject.launch(toolchain)
        arguments = {"inner": inner.loader, "share": share, **inner.arguments}
        return replace(inner, loader=_load, arguments=arguments)

    return replace(subject, name=name, launch=launch)


def _load(inner: Callable[..., Loaded], share: float, **arguments: Any) -> Loaded:
    loaded = inner(**arguments)
    call = loaded.call
    assert call is not None

    def slowed(argument: Any) -> Any:
        start = perf_counter_ns()
        result = call(argument)
        end = start + int((perf_counter_ns() - start) * (1 + share))
        while perf_counter_ns() < end:
            pass
        return result

    return replace(loaded, call=slowed)
