"""One HTML file that shows where the calls went wrong."""

import base64
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader

from linelens.datasets.folder import load
from linelens.evaluation.contest import Contest
from linelens.evaluation.metrics import quality, summarise
from linelens.evaluation.pictures import against_truth
from linelens.frames.encode import jpeg
from linelens.frames.resize import within

_PICTURED = 40


def write_report(contest: Contest, path: Path) -> None:
    examples, frames = contest.dataset.examples, []
    scores = [
        {name: summarise([tallies[index]]) for name, tallies in contest.tallies.items()}
        for index in range(len(examples))
    ]
    for rank, index in enumerate(
        sorted(range(len(examples)), key=lambda index: min(map(quality, scores[index].values())))
    ):
        entry: dict[str, Any] = {
            "name": examples[index].image.relative_to(contest.dataset.folder),
            "scores": scores[index],
            "pictures": {},
        }
        if rank < _PICTURED:
            frame, truth = load(examples[index])
            for name, call in contest.calls.items():
                is_crop = contest.dataset.layout == "class folders"
                picture = (
                    within(frame.rgb, 300)
                    if is_crop
                    else against_truth(frame, contest.inspector.answer(call, frame).labels, truth)
                )
                entry["pictures"][name] = base64.b64encode(jpeg(picture, 85)).decode()
        frames.append(entry)
    template = Environment(loader=PackageLoader("linelens.evaluation", "."), autoescape=True).get_template(
        "report.html"
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.render(contest=contest, frames=frames), "utf-8", "replace")
