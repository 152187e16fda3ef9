"""`python -m sepset` is the `sepset` command."""

from sepset.cli.app import main

if __name__ == "__main__":
    raise SystemExit(main())
