"""`python -m tinny.pie`."""

from tinny.pie.main import main

main()
