"""The flags that several commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from linelens.errors import OptionError, nearest


def setting(name: str, help: str, **more: Any) -> Any:
    """A flag that is also the variable LINELENS_NAME."""
    return Option(f"--{name}", envvar=f"LINELENS_{name.upper().replace('-', '_')}", help=help, **more)


ModelFolders = Annotated[list[Path] | None, setting("models", "A folder of your own models; may be repeated.")]
Recipes = Annotated[Path | None, setting("recipes", "A folder of recipes.")]
DeviceKind = Annotated[Literal["auto", "cuda", "cpu"], setting("device", "auto takes CUDA if it works; cuda insists.")]
WorkersDevice = Annotated[
    Literal["auto", "cuda", "cpu", "cpu-queue"],
    setting("device", "auto takes CUDA if it works; cuda insists; cpu-queue tries the GPU's queue on the CPU."),
]
Masks = Annotated[
    Literal["auto", "binary", "instances", "classes"], Option(help="What the values in mask files stand for.")
]


def as_options(pairs: list[str] | None) -> dict[str, str]:
    """NAME=VALUE, as in a query string."""
    for pair in pairs or ():
        if "=" not in pair:
            raise OptionError(f"{pair!r} is not NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs or ())


def one_of(name: str, valid: Any, what: str) -> str:
    if name not in valid:
        raise OptionError(
            f"There is no {what} {name!r}; the nearest is {nearest(name, valid)!r}. There are: {', '.join(valid)}."
        )
    return name
