"""A run's tables and charts. Each is a named function that reads a run and nothing else.

`TABLES[name](run)` is a DataFrame of text ready to show, and `CHARTS[name](run)` a matplotlib
Figure. Either raises `NothingToShow` if the run lacks its data. `tables_of` and `charts_of` give
all that a run supports.
"""

from workbench.report.registry import CHARTS, FINDINGS, TABLES, NothingToShow, charts_of, tables_of

__all__ = ["CHARTS", "FINDINGS", "TABLES", "NothingToShow", "charts_of", "tables_of"]
