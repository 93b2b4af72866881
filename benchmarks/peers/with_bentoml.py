"""Our models behind BentoML."""

from pathlib import Path

import bentoml

from glue import WORKERS, Networks


@bentoml.service(workers=WORKERS, logging={"access": {"enabled": False}})
class Service:
    def __init__(self) -> None:
        self.networks = Networks()

    @bentoml.api
    def predict(self, task: str, scale: float, frame: Path) -> dict:
        return self.networks.answer(task, scale, frame.read_bytes())
