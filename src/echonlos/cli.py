"""The `echonlos-sim` program: finds its commands and turns failures into one message."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from echonlos import __version__, commands
from echonlos.errors import InputError, suggestion

_EXTRAS = {"torch": "train", "safetensors": "train", "tensorboard": "train"} | {
    "dask": "cluster",
    "distributed": "cluster",
}


class _Commands(click.Group):
    """The modules of `echonlos.commands`, each imported when it is asked for."""

    def _modules(self) -> dict[str, str]:
        names = (module.name for module in pkgutil.iter_modules(commands.__path__))
        return {name.rstrip("_"): name for name in names if not name.startswith("_")}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        modules = self._modules()
        if cmd_name in modules:
            command: click.Command = import_module(
                f"{commands.__name__}.{modules[cmd_name]}"
            ).command
            command.name = cmd_name
            return command
        if not (ctx.resilient_parsing or cmd_name.startswith("-")):
            ctx.fail(f"No such command '{cmd_name}'.{suggestion(cmd_name, modules)}")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (InputError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            package = (error.name or "").partition(".")[0]
            if package not in _EXTRAS:
                raise
            raise click.ClickException(
                f"this needs {package}, which is not installed: "
                f"pip install 'echonlos-sim[{_EXTRAS[package]}]'"
            ) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="echonlos-sim")
def main() -> None:
    """Simulate and reconstruct acoustic scans of objects hidden round a corner.

    \b
    Examples:
      echonlos-sim render --object mannequin --n 1000
      echonlos-sim info out
      echonlos-sim show out

    \b
    Shell completion (or zsh_source, fish_source):
      eval "$(_ECHONLOS_SIM_COMPLETE=bash_source echonlos-sim)"
    """
