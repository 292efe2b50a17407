"""A server's messages go to standard error. No input text is ever among them."""

import logging


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logger = logging.getLogger("workbench.serving")
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
