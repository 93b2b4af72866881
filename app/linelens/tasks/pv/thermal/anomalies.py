"""Name a faulty module's likely cause with the classifier, which sees each module by itself."""

import numpy as np

from linelens.arrays import Array
from linelens.frames.frame import as_rgb
from linelens.inference.model import Model
from linelens.tasks.pv.crops import SOUND, module_crops
from linelens.tasks.pv.quads import sampled
from linelens.tasks.pv.thermal.faults import Faults, ModuleFault
from linelens.tasks.pv.thermal.patches import Patches
from linelens.tasks.pv.thermal.reading import Reading

_MOST_NAMED = 64
"""The classifier takes about a millisecond a module, so only the worst of very many are named."""
_SOUND_LEVEL, _FRAME_RANGE = 165, 55
_FAULTS: dict[str, ModuleFault] = {
    "cell": "hot_spot",
    "hot-spot": "hot_spot",
    "diode": "substring",
    "diode-multi": "substring",
    "offline-module": "module",
}
"""The shipped classes' patterns. Any other class is taken for `multi_spot`."""


def named(
    reading: Reading, patches: Patches, faults: Faults, classifier: Model | None, is_crop: bool
) -> tuple[list[ModuleFault], dict[int, str]]:
    """Each module's fault, and the anomaly of the faulty ones by their index.

    A module without peers has nothing to tell a junction box from a fault. So there the classifier must agree,
    unless the fault is plain. In a picture that is one module (`is_crop`), it may also find a fault by itself. If that
    picture has no temperatures, it decides alone: the dark rim of a tight crop makes a plain stripe of the rest.
    """
    kinds = list(faults.kinds)
    asked = np.flatnonzero((np.array(kinds) != "none") | is_crop)
    asked = asked[np.argsort(-np.abs(faults.excess[asked]), kind="stable")][:_MOST_NAMED]
    if classifier is None or not len(asked):
        return kinds, {}
    card, anomalies = classifier.card, {}
    decides_alone = is_crop and reading.source == "picture"
    if decides_alone:
        crops = module_crops(reading.heat, patches.quads[asked], card.input.side or 0)
    else:
        crops = _crops(reading, patches, faults, asked, card.input.side or 0)
    chances = classifier.classify([*map(as_rgb, crops)]) * (np.array(card.classes) != SOUND)
    for index, own in zip(asked.tolist(), chances, strict=True):
        anomaly = card.classes[own.argmax()]
        if decides_alone or not (patches.has_peers[index] or faults.is_plain[index]):
            pattern = _FAULTS.get(anomaly, "multi_spot") if kinds[index] == "none" else kinds[index]
            kinds[index] = pattern if own.sum() > card.threshold else "none"
        if kinds[index] != "none":
            anomalies[index] = anomaly
    return kinds, anomalies


def _crops(reading: Reading, patches: Patches, faults: Faults, asked: Array, side: int) -> Array:
    """At the level and the contrast of the crops that the classifier learned from.

    A camera's own picture is about four times as contrasty, and in it nearly every module looks faulty.
    """
    low, high = reading.range
    heat = sampled(reading.heat, patches.quads[asked], (side, side), 0)[..., 0]
    sound = (patches.level - faults.excess * faults.is_offset)[asked, None, None]
    crops: Array = ((heat - sound) * _FRAME_RANGE / max(high - low, 1e-6) + _SOUND_LEVEL).round().clip(0, 255)
    return crops.astype(np.uint8)
