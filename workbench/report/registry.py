"""The names of all tables and charts."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from workbench.errors import WorkbenchError
from workbench.harness.run import Run
from workbench.studies import STUDIES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Shown = TypeVar("Shown")
Function = TypeVar("Function", bound=Callable[..., Any])

# The parts of a report, in order.
SECTIONS = ("Results", "Claims", "Why", "The post, recreated", "Method")
OWN = "own"  # stands for every study in a user's own file


class NothingToShow(WorkbenchError):
    """The run did not measure what this table or chart is about."""


@dataclass(frozen=True)
class View(Generic[Shown]):
    """A function of a run, with some of its options chosen."""

    name: str
    section: str
    function: Callable[..., Shown]
    studies: tuple[str, ...] = ()  # none if it suits every study
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self, run: Run, **options: Any) -> Shown:
        return self.function(run, **(self.options | options))

    def suits(self, run: Run) -> bool:
        study = run.record.study if run.record.study in STUDIES else OWN
        return not self.studies or study in self.studies

    @property
    def about(self) -> str:
        """How to read it: the first paragraph of the function's docstring."""
        return " ".join((self.function.__doc__ or "").split("\n\n")[0].split())


class Registry(dict[str, View[Shown]]):
    def add(
        self, name: str, section: str, study: str | tuple[str, ...] = (), **options: Any
    ) -> Callable[[Function], Function]:
        """A decorator. Stack it to register one function with several sets of options."""

        def register(function: Function) -> Function:
            studies = (study,) if isinstance(study, str) else study
            self[name] = View(name, section, function, studies, options)
            return function

        return register

    def of(self, run: Run, *sections: str) -> Iterator[tuple[View[Shown], Shown]]:
        views = [view for view in self.values() if view.suits(run)]
        for section in sections or SECTIONS:
            # A study's own views lead their section.
            for view in sorted(views, key=lambda view: not view.studies):
                if view.section == section:
                    with suppress(NothingToShow):
                        yield view, view(run)


# A table's title is in `table.attrs["title"]`, and a chart's is `figure.get_suptitle()`.
TABLES: Registry[pd.DataFrame] = Registry()
CHARTS: Registry["Figure"] = Registry()
tables_of = TABLES.of
charts_of = CHARTS.of
