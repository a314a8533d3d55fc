"""`python -m stampede` is stampede-control."""

from stampede.cli import main

main()
