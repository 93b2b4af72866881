"""linelens sample"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, echo

from linelens.cli.flags import one_of
from linelens.errors import OptionError


def sample(
    name: Annotated[str, Argument(help="A task, or one of the names above.")],
    out: Annotated[Path | None, Option(help="The file, NAME.png by default; for several frames, a folder.")] = None,
    seed: Annotated[int, Option(min=0, help="The same seed gives the same frame.")] = 0,
    width: Annotated[int, Option(min=128, max=8000)] = 640,
    height: Annotated[int, Option(min=128, max=8000)] = 512,
    count: Annotated[
        int | None, Option(min=1, help="Write this many into images/, with their truth in labels/.")
    ] = None,
) -> None:
    """Write generated frames, or a sheet to calibrate with.

    \b
    el            a PV module in electroluminescence
    flight        twelve thermal frames of a PV site, with a drone's tags
    coin          wheat around a coin of 23 mm
    bracket       a good part with two holes, at 0.1 mm a pixel
    bad-bracket   the same with a surface defect and a misplaced hole
    markers       a sheet to print, for marker_mm
    checkerboard  a sheet to print, for `linelens calibrate`
    """
    import numpy as np

    from linelens.calibration.sheets import SHEETS, printable
    from linelens.frames.encode import encode
    from linelens.scenes import samples
    from linelens.scenes.flight import Flight, Plan

    one_of(name, [*samples.SAMPLES, "flight", *SHEETS], "sample")
    if name in SHEETS:
        out = out or Path(f"{name}.pdf")
        if out.suffix.lower() not in (".pdf", ".png"):
            raise OptionError(f"--out {out}: end the name in .pdf or .png.")
        _write(out, printable(SHEETS[name](), out.suffix))
    elif name == "flight":
        out = out or Path(name)
        for number, jpeg in enumerate(Flight(np.random.default_rng(seed + 1), Plan()).frames()):
            _write(out / f"flight-{number:04d}.jpg", jpeg)
    elif count:
        out = out or Path(name)
        for number in range(seed, seed + count):
            scene, file = samples.sample(name, number, (height, width)), f"{name}-{number:04d}.png"
            _write(out / "images" / file, encode(scene.picture))
            _write(out / "labels" / file, encode(scene.labels.astype(np.uint16)))
    else:
        out = out or Path(f"{name}.png")
        if out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp"):
            raise OptionError(f"--out {out}: end the name in .png, .jpg, .tif or .bmp, or add --count for a folder.")
        _write(out, encode(samples.sample(name, seed, (height, width)).picture, out.suffix))
    echo(out)


def _write(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise OptionError(f"{path} exists. Choose another --out, or delete it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
