"""`python -m treegen`, for where the `treegen` script is not on PATH."""

from treegen.cli import main

if __name__ == "__main__":
    main()
