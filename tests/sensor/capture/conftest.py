import logging

import pytest


@pytest.fixture
def warnings():
    """The warnings that Weir logs during a test."""
    messages = []
    handler = logging.Handler(logging.WARNING)
    handler.emit = lambda record: messages.append(record.getMessage())
    logging.getLogger("weir").addHandler(handler)
    yield messages
    logging.getLogger("weir").removeHandler(handler)
