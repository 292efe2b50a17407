"""Why a C subject takes the time that it does: six views of what the trace probe saved.

Each ends in a sentence that is computed from the run: `attrs["finding"]` of a table, and
`Canvas.finding` of a chart. The order of these imports is that of the report.
"""

from workbench.report.traced import cycles, data, what_if, code, curves, timeline  # noqa: I001

__all__ = ["code", "curves", "cycles", "data", "timeline", "what_if"]
