"""One ONNX file with its card: pictures in, probabilities out."""

import hashlib
from pathlib import Path

import numpy as np

from linelens.arrays import Array, Grey, Rgb
from linelens.errors import LineLensError, ModelError
from linelens.frames.resize import scaled
from linelens.inference.adapters import ADAPTERS, Classifier, Detector, FeatureExtractor, Segmenter
from linelens.inference.card import read_card
from linelens.inference.device import Device
from linelens.inference.runner import Runner
from linelens.inference.tiling import SIDES
from linelens.inference.twin import twin_of
from linelens.results.reply import ModelUsed

_MOST_MEMORY_PIXELS = 6e5
"""The time of a graph of the kind `memory` may grow with the square of this."""
_JOIN_BATCHES = ("segmenter", "patches", "classifier", "features")
"""The kinds whose graphs answer for each picture of a batch apart."""


class Model:
    """The runner runs the graph, and the adapter of the card's kind feeds it. Safe to call from several threads."""

    def __init__(self, path: Path, device: Device) -> None:
        self.name, self.path = path.stem, path
        self.card_path = path.with_suffix(".json")
        self.card = card = read_card(self.card_path)
        graph = self._checked_content()
        if device.kind == "cpu":
            graph = twin_of(graph) or graph
        adapter = ADAPTERS[card.kind]
        # TensorRT may split a graph from elsewhere, and then refuses a range that covers the first input only.
        shapes = adapter.shapes(card) if card.training else None
        self.runner = Runner(path, graph, card.input, device, shapes, card.kind in _JOIN_BATCHES)
        if not self.runner.fits_card:
            raise self._mismatch("input.layout, input.channels", f"its input has shape {self.runner.input_shape}")
        self._adapter = adapter(card, self.runner)

    def _checked_content(self) -> bytes:
        content = self.path.read_bytes()
        self.sha256 = hashlib.sha256(content).hexdigest()
        if self.card.sha256 not in (None, self.sha256):
            raise self._mismatch("sha256", f"its hash is {self.sha256}")
        return content

    @property
    def used(self) -> ModelUsed:
        return ModelUsed(name=self.name, sha256=self.sha256, device=self.runner.device.name)

    def maps(self, picture: Grey | Rgb) -> Array:
        """A segmenter's outputs: C×H×W uint8, where 255 is a probability of 1."""
        assert isinstance(self._adapter, Segmenter)
        return self._adapter.maps(picture)

    def anomaly_maps(self, picture: Grey | Rgb) -> Array:
        """A memory's scores: a float32 map for each scale at which it looks, L×h×w, in which 1 is its threshold."""
        scale = min(self.card.scale, (_MOST_MEMORY_PIXELS / (picture.shape[0] * picture.shape[1])) ** 0.5)
        return self.maps(scaled(picture, scale))[:1] / np.float32(255 * self.card.threshold)

    @property
    def highest_anomaly(self) -> float:
        return 1 / self.card.threshold

    def features(self, picture: Grey | Rgb) -> Array:
        """A feature network's h×w×C float32 vectors, one for each patch."""
        assert isinstance(self._adapter, FeatureExtractor)
        return self._adapter.features(picture)

    def classify(self, crops: list[Rgb]) -> Array:
        """A classifier's N×classes probabilities, for square crops of the card's `input.side`."""
        assert isinstance(self._adapter, Classifier)
        return self._adapter.classify(crops)

    def detect(self, picture: Grey | Rgb) -> list[Array]:
        """A Mask R-CNN's boxes (N×4), classes (from 1), scores, and masks within the boxes (N×1×m×m)."""
        assert isinstance(self._adapter, Detector)
        return self._adapter.detect(picture)

    def warm_up(self) -> None:
        """Run once, and check that the graph answers as its card says."""
        shape = self.runner.fixed_shape or (self.card.input.side or SIDES[0],) * 2
        probe = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
        try:
            answers = self.runner.run(self._adapter.with_channels(probe)[None])
        except LineLensError:
            raise
        except Exception as error:
            raise self._mismatch("input", f"it refused such an input ({error})") from error
        if misfit := self._adapter.misfit(answers, shape):
            raise self._mismatch(*misfit)

    def _mismatch(self, field: str, fact: str) -> ModelError:
        return ModelError(f"{self.card_path}: {field}: does not fit {self.path.name}: {fact}.")
