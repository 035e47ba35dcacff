"""`python -m echonlos` is `echonlos-sim`."""

from echonlos.cli import main

if __name__ == "__main__":
    main(prog_name="echonlos-sim")
