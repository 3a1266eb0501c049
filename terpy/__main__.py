"""`python -m terpy` is the `terpy` command."""

from terpy.cli import main

if __name__ == "__main__":
    main()
