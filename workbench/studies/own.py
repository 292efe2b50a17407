"""A study in a user's own file."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import cloudpickle

from workbench.errors import WorkbenchError
from workbench.harness.study import Study

_MODULE = "workbench_own_study"
_last_study = ExitStack()  # undoes what it did to the import system


def study_in(file: Path) -> Study:
    """Run the file and take its `STUDY`. Its functions reach the workers by value."""
    spec = spec_from_file_location(_MODULE, file.absolute())
    if not (file.is_file() and spec and spec.loader):
        raise WorkbenchError(f"There is no Python file {file}.")
    module = sys.modules[_MODULE] = module_from_spec(spec)
    cloudpickle.register_pickle_by_value(module)
    _last_study.close()
    _last_study.enter_context(_importing_from(file.resolve().parent))
    with naming_the_line(file):
        # Not `exec_module`: it would leave a __pycache__, which goes stale within a second's edit.
        exec(compile(file.read_bytes(), file.absolute(), "exec"), vars(module))
    study = getattr(module, "STUDY", None)
    if not isinstance(study, Study):
        raise WorkbenchError(f"{file} must set STUDY to a Study, such as kernels.study(...) makes.")
    return study


@contextmanager
def naming_the_line(file: Path) -> Iterator[None]:
    """A mistake in a user's Python file becomes a message that says where it is."""
    try:
        yield
    except OSError as error:
        raise WorkbenchError(f"{file}: cannot read {error.filename}: {error.strerror}.") from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            f", line {each.lineno}" for each in frames if each.filename == str(file.absolute())
        ]
        kind = "" if isinstance(error, WorkbenchError) else f"{type(error).__name__}: "
        raise WorkbenchError(f"{file}{''.join(lines[-1:])}: {kind}{error}") from error


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Then forget the folder's modules: they may be edited, or another study may use the names."""
    known = set(sys.modules)
    sys.path.append(str(folder))  # last, as it is for the workers
    invalidate_caches()
    yield
    if str(folder) in sys.path:
        sys.path.remove(str(folder))
    for name in set(sys.modules) - known:
        origin = Path(getattr(sys.modules[name], "__file__", None) or "")
        top = name.partition(".")[0]
        is_beside = origin == folder / f"{top}.py" or origin.is_relative_to(folder / top)
        if is_beside and top != "workbench":  # a study may lie in a checkout
            del sys.modules[name]
