"""How a worker loads the machine study's kernels (`native/machine/curves.c`)."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.harness.subject import Loaded
from workbench.harness.workload import Workload
from workbench.native.build import Kernel, import_binary
from workbench.tokenizer.pages import pages_of

KERNEL = Kernel(
    "curves",
    ("machine/curves.c",),
    """
    extern char *ring;
    extern size_t ring_bytes;
    int build_ring(size_t nodes, size_t stride, int huge_pages);
    void chase(uint64_t steps);
    int set_pattern(size_t length, unsigned percent_taken);
    void follow_pattern(uint64_t branches);
    void set_blocks(size_t bytes, size_t at_once);
    void churn(uint64_t blocks);
    """,
)

_LINE, _PAGE = 64, 4096
_NEVER_LEARNED = 2**22  # branches
_LONGEST_LAP = 2**20  # lines; a larger ring does not fit in any cache, so there is nothing to warm


def load(binary: Path) -> Loaded:
    module = import_binary(binary, binary.stem)
    lib, kernel = module.lib, module.lib.chase

    def configure(workload: Workload) -> None:
        nonlocal kernel
        size = {name: int(value) for name, value in workload.parameters.items()}
        if "block_bytes" in size:
            lib.set_blocks(size["block_bytes"], 1000 if "at once" in workload.name else 1)
            kernel, has_memory, lap = lib.churn, True, 1
        elif "period" in size or "percent_taken" in size:
            lap = size.get("period", _NEVER_LEARNED)
            has_memory = lib.set_pattern(lap, size.get("percent_taken", 50))
            kernel = lib.follow_pattern
        else:
            lap = size.get("lines") or size["bytes"] // _LINE
            stride = _PAGE if "a page for each" in workload.name else _LINE
            has_memory = lib.build_ring(lap, stride, "2 MB" in workload.name)
        if not has_memory:
            raise WorkbenchError("there is not enough memory")
        kernel(min(lap, _LONGEST_LAP))

    def figures(workload: Workload) -> dict[str, float]:
        if "2 MB" not in workload.name:
            return {}
        start = int(module.ffi.cast("uintptr_t", lib.ring))
        return {"huge_bytes": pages_of([range(start, start + lib.ring_bytes)]).huge_bytes}

    return Loaded(lambda steps: kernel(steps), configure=configure, figures=figures, binary=binary)
