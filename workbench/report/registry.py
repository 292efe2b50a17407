"""The names of all tables and charts."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from workbench import import_views
from workbench.errors import WorkbenchError
from workbench.harness.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Shown = TypeVar("Shown")
Function = TypeVar("Function", bound=Callable[..., Any])

# The parts of a report, in order.
SECTIONS = ("Answer", "Results", "Claims", "Why", "The post, recreated", "Method")
_ABOUT_THE_POST = ("Claims", "The post, recreated")


class NothingToShow(WorkbenchError):
    """The run did not measure what this table or chart is about."""


@dataclass(frozen=True)
class View(Generic[Shown]):
    """A function of a run, with some of its options chosen."""

    name: str
    section: str
    function: Callable[..., Shown]
    group: str = ""  # for the studies that name it in `Study.views`; none if it suits every run
    options: dict[str, Any] = field(default_factory=dict)
    is_ladder: bool = False  # so it is left out of a run that is about a user's subject

    def __call__(self, run: Run, **options: Any) -> Shown:
        return self.function(run, **(self.options | options))

    def suits(self, run: Run) -> bool:
        return not self.group or self.group in run.record.views

    @property
    def about(self) -> str:
        """How to read it: the first paragraph of the function's docstring."""
        return " ".join((self.function.__doc__ or "").split("\n\n")[0].split())


class Registry(Mapping[str, View[Shown]]):
    """Views add themselves when their modules are imported, which waits until one is wanted."""

    def __init__(self) -> None:
        self._views: dict[str, View[Shown]] = {}

    def __getitem__(self, name: str) -> View[Shown]:
        import_views()
        return self._views[name]

    def __iter__(self) -> Iterator[str]:
        import_views()
        return iter(self._views)

    def __len__(self) -> int:
        import_views()
        return len(self._views)

    def add(
        self, name: str, section: str, group: str = "", is_ladder: bool = False, **options: Any
    ) -> Callable[[Function], Function]:
        """A decorator. Stack it to register one function with several sets of options."""

        def register(function: Function) -> Function:
            self._views[name] = View(name, section, function, group, options, is_ladder)
            return function

        return register

    def of(self, run: Run, *sections: str) -> Iterator[tuple[View[Shown], Shown]]:
        views = [view for view in self.values() if view.suits(run)]
        if run.is_trial:
            views = [v for v in views if not (v.is_ladder or v.section in _ABOUT_THE_POST)]
        for section in sections or SECTIONS:
            # A study's own views lead their section.
            for view in sorted(views, key=lambda view: not view.group):
                if view.section == section:
                    with suppress(NothingToShow):
                        shown = view(run)
                        if not (isinstance(shown, pd.DataFrame) and shown.empty):
                            yield view, shown


# A table's title is in `table.attrs["title"]`, and a chart's is `figure.get_suptitle()`.
TABLES: Registry[pd.DataFrame] = Registry()
CHARTS: Registry["Figure"] = Registry()
# Sentences that a study adds to those that open its reports.
FINDINGS: Registry[str] = Registry()
tables_of = TABLES.of
charts_of = CHARTS.of
