"""The control plane of Stampede, and the `stampede` command."""
