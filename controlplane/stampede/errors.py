"""The failures that users see."""

CLUSTER_DOWN = "the cluster is down: `dev up` starts it"


class StampedeError(Exception):
    """Its text is one line that names the cause, and holds no secret."""
