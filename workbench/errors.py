"""The one exception that means "tell the user", as opposed to "this is a bug"."""


class WorkbenchError(Exception):
    """A problem that the user can fix. The message names the cause and needs no traceback."""
