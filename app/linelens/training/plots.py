"""The pictures that a training leaves behind."""

from dataclasses import dataclass
from pathlib import Path

from matplotlib.figure import Figure

from linelens.arrays import Rgb
from linelens.training.course import Scores


@dataclass
class Check:
    """One look at the held-out frames."""

    step: int
    training_loss: float | None
    validation_loss: float
    scores: Scores


def plot_history(checks: list[Check], metrics: tuple[str, ...], path: Path) -> None:
    figure = Figure((11, 4), layout="constrained")
    losses, scores = figure.subplots(1, 2)
    trained = [check for check in checks if check.training_loss is not None]
    losses.plot([check.step for check in trained], [check.training_loss for check in trained], "o-", label="training")
    losses.plot(
        [check.step for check in checks],
        [check.validation_loss for check in checks],
        "o-",
        label="validation",
    )
    for name, last in checks[-1].scores.items():
        for metric in (metric for metric in metrics if metric in last):
            scored = [check for check in checks if metric in check.scores.get(name, {})]
            values = [check.scores[name][metric] for check in scored]
            scores.plot([check.step for check in scored], values, "o-", label=_plain(f"{name}: {metric}"))
    for axes, title in ((losses, "Loss"), (scores, "Score on held-out frames")):
        axes.set(title=title, xlabel="step")
        axes.grid(alpha=0.3)
        if axes.lines:
            axes.legend(fontsize="small")
    figure.savefig(path)


def plot_samples(pictures: list[tuple[str, Rgb]], path: Path) -> None:
    rows = -(-len(pictures) // 4)
    figure = Figure((16, 3.8 * rows), layout="constrained")
    for index, (caption, picture) in enumerate(pictures, 1):
        axes = figure.add_subplot(rows, 4, index, title=_plain(caption))
        axes.imshow(picture)
        axes.set_axis_off()
    figure.savefig(path)


def _plain(text: str) -> str:
    """Matplotlib would read dollar signs in a folder's name as mathematics."""
    return text.replace("$", r"\$")
