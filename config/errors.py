"""The one error that reaches a user."""


class WeirError(Exception):
    """Bad input or a bad environment. The message is one line that names the cause and the remedy."""
