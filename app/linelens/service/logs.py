"""Where the service's log lines go."""

import logging
import sys


def log_to_streams() -> None:
    """Request lines go to stdout, so that it holds only JSON; all else goes to stderr."""
    for name, stream in (("linelens", sys.stderr), ("linelens.requests", sys.stdout)):
        logger = logging.getLogger(name)
        logger.addHandler(logging.StreamHandler(stream))
        logger.setLevel(logging.INFO)
        logger.propagate = False
