"""`python -m tinny`."""

from tinny.cli.main import main

main()
