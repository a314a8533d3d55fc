"""The failures that users see."""


class StampedeError(Exception):
    """Its text is one line that names the cause, and holds no secret."""
