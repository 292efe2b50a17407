"""Trace a subject's calls, in the very binary that the clock times.

We fork. The child makes the calls, but runs copies of its code that leave a trace. Whenever it
reaches code that has no copy yet, it asks us for one. So all that a call runs is traced, libc and
the interpreter included, and nothing is compiled for it. `trace/dispatcher.c` is the child's end.
"""

import ctypes
import os
import platform
import re
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.harness.loop import Loop
from workbench.harness.trace.program import LONGEST_BLOCK, Block, Places, Translator
from workbench.harness.worker import describe_exit
from workbench.native.build import SOURCES, Kernel, import_binary

TRANSLATORS = {"x86_64": "workbench.harness.trace.x86", "aarch64": "workbench.harness.trace.arm"}

_LONGEST_INSTRUCTION = 15
_ONE_CORE = "it starts threads or processes, and the model is of one core"


def declarations(header: str) -> str:
    return re.sub(r"(?m)^#.*$", "", (SOURCES / header).read_text("utf-8"))


KERNEL = Kernel(
    "dispatcher",
    ("trace/dispatcher.c",),
    declarations("trace/shared.h")
    + """
    shared_memory *share_memory(int questions, int answers);
    void publish_code(char *start, size_t bytes);
    """,
)


class Tracer:
    """`on_block` gets each new block. `on_trace` gets each stretch of the trace: start and end."""

    def __init__(
        self,
        binary: Path,
        on_block: Callable[[Block], None],
        on_trace: Callable[[int, int], None],
    ) -> None:
        module = import_binary(binary, binary.stem)
        self._ffi, self._lib = module.ffi, module.lib
        self._on_block, self._on_trace = on_block, on_trace
        self._questions, self._their_questions = os.pipe()
        self._their_answers, self._answers = os.pipe()
        self._shared = shared = self._lib.share_memory(self._their_questions, self._their_answers)
        if not shared:
            raise WorkbenchError("this system does not let a process run code that it has written")
        spare, values = self._address(shared), self._address(shared.values)
        places = Places(spare, values, shared.leave_block, threading.get_ident())
        self._translator: Translator = import_module(TRANSLATORS[platform.machine()]).Translator(
            places
        )
        self._copies: dict[int, tuple[int, int, int]] = {}
        self._code_bytes = 0
        libc = ctypes.CDLL(None)
        starters = ("pthread_create", "fork", "vfork", "clone", "posix_spawn", "system")
        self._forbidden = {ctypes.cast(libc[name], ctypes.c_void_p).value for name in starters}
        self.pid = self._memory = 0

    @contextmanager
    def started(self, loop: Loop, inputs: Sequence[Any]) -> Iterator[None]:
        """Fork the child, which waits before its first call."""
        self.pid = os.fork()
        if self.pid == 0:
            try:
                os.close(self._answers)  # so that it sees the end of the pipe if we die
                place = self._address(self._ffi.addressof(self._shared, "next_input"))
                loop.call_in_steps(inputs, self._shared.between_calls, place)
            finally:
                os._exit(1)
        try:
            os.close(self._their_questions)
            self._memory = os.open(f"/proc/{self.pid}/mem", os.O_RDONLY)
            self._wait()
            yield
        finally:
            if self.pid:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)

    def call(self, index: int, until: Callable[[], bool] = lambda: False) -> None:
        """Have the child call the subject on one input. If `until` stops it, that is its last."""
        between_calls, self._shared.next_input = self._shared.between_calls, index
        self._answer(0, *self._copy_of(between_calls), True)
        while (address := self._wait()) != between_calls and not until():
            self._answer(address, *self._copy_of(address), True)

    def call_untraced(self, index: int) -> None:
        threads, self._shared.next_input = self._count_threads(), index
        self._answer(0, self._shared.just_return, 0, 0, False)
        self._wait()
        if self._count_threads() > threads:
            raise WorkbenchError(_ONE_CORE)

    def read(self, address: int, size: int) -> bytes:
        """The child's memory, as far as it is mapped."""
        try:
            return os.pread(self._memory, size, address)
        except (OSError, OverflowError):
            return b""

    def _count_threads(self) -> int:
        return len(list(Path(f"/proc/{self.pid}/task").iterdir()))

    def _address(self, pointer: Any) -> int:
        return int(self._ffi.cast("uintptr_t", pointer))

    def _answer(self, *answer: int) -> None:
        self._shared.answer = answer
        os.write(self._answers, b".")

    def _wait(self) -> int:
        """The address that the child asks about, after passing on what it has traced."""
        if not os.read(self._questions, 1):
            code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
            self.pid = 0
            raise WorkbenchError(describe_exit(code) if code < 0 else "a call raised an exception")
        start = self._address(self._shared.trace)
        self._on_trace(start, start + 8 * self._shared.trace_words)
        self._shared.trace_words = 0
        return int(self._shared.question)

    def _copy_of(self, address: int) -> tuple[int, int, int]:
        """Where the copy lies, its number, and how many words it stores."""
        if address in self._copies:
            return self._copies[address]
        if address in self._forbidden:
            raise WorkbenchError(_ONE_CORE)
        code = self.read(address, LONGEST_BLOCK * _LONGEST_INSTRUCTION)
        if address == self._shared.between_calls:
            code = self._translator.RETURN
        if not code:
            raise WorkbenchError(f"it jumped to {address:#x}, where there is no code")
        place = self._shared.code + self._code_bytes
        block = self._translator.translate(code, address, self._address(place))
        self._code_bytes += len(block.code)
        if self._code_bytes > self._lib.CODE_BYTES or len(self._copies) == self._lib.MOST_BLOCKS:
            raise WorkbenchError(f"it runs more than {len(self._copies):,} blocks of code")
        self._ffi.memmove(place, block.code, len(block.code))
        self._lib.publish_code(place, len(block.code))
        self._on_block(block)
        self._copies[address] = block.code_address, len(self._copies), block.value_bytes // 8
        return self._copies[address]
