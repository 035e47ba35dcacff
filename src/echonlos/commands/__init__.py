"""The commands of `echonlos-sim`: one module each, with a click command called `command`."""
