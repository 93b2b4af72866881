"""Run everything once, so that no real frame waits for a compiler."""

from functools import cache

from linelens.arrays import Grey, Rgb
from linelens.frames.frame import Frame
from linelens.inspector import Inspector
from linelens.scenes.samples import sample
from linelens.tasks.call import parse_call
from linelens.tasks.catalogue import TASKS


def warm_up() -> Inspector:
    """On the CPU, whatever serves the models. While its inspector is kept, so are their sessions."""
    inspector = Inspector(device="cpu")
    for task in TASKS.values():
        for name, method in task.methods.items():
            if method.kind and method.needs_model and not method.model:
                continue
            picture = _picture("el" if name == "grid" else task.name)
            # The first method takes the whole frame through the task's measuring. A corner does for the others.
            is_first = name in (next(iter(task.methods)), "grid")
            inspector.answer(
                parse_call(task, {"method": name}), Frame(picture if is_first else picture[:128, :160].copy())
            )
        frame = Frame(picture)
        # Numba compiles again for each pixel type.
        for pixels, options in (
            (frame.grey, {"masks": "polygon", "exclude": "0,0,9,9", "mm_per_px": 1}),
            (frame.grey.astype("float32") / 8 + 10, {}),
            (frame.grey.astype("uint16") << 4, {"format": "overlay"}),
        ):
            inspector.answer(parse_call(task, options), Frame(pixels)).encoded()
    return inspector


@cache
def _picture(scene: str) -> Grey | Rgb:
    return sample(scene, shape=(256, 320)).picture


if __name__ == "__main__":
    warm_up()
