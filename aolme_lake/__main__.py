"""`python -m aolme_lake` is the `aolme` command."""

from aolme_lake.cli.app import main

if __name__ == "__main__":
    main()
