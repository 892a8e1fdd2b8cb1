"""`python -m service` is the `mle-service` command."""

from service.cli import main

main()
