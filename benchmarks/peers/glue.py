"""What an integrator would write around our ONNX models, or around scikit-image.

It does less than LineLens: it is told the working scale, and has no lattice, sub-pixel outlines or frame checks.
"""

import io
import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps
from pycocotools import mask as coco
from scipy import ndimage
from skimage import feature, filters, measure, morphology, segmentation

MODELS = Path(__file__).parents[2] / "models"
WORKERS = len(os.sched_getaffinity(0))
"""One single-threaded process a core, which gives the most frames a second."""


class Networks:
    def __init__(self) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.models = {
            task: (
                onnxruntime.InferenceSession(MODELS / f"{task}.onnx", options),
                json.loads((MODELS / f"{task}.json").read_text()),
            )
            for task in ("pv", "grains", "cracks")
        }

    def answer(self, task: str, scale: float, body: bytes) -> dict:
        (session, card), image = self.models[task], Image.open(io.BytesIO(body)).convert("RGB")
        small = image.resize([round(side * scale / 32) * 32 for side in image.size], Image.Resampling.BILINEAR)
        small = ImageOps.autocontrast(small, 0.2, preserve_tone=True) if card["input"]["stretch"] else small
        maps = session.run(None, {"pictures": np.asarray(small)[None]})[0][0]
        mask, *core = (
            np.asarray(Image.fromarray(each).resize(image.size, Image.Resampling.BILINEAR)) for each in maps[:2]
        )
        solid = mask > card["threshold"]
        if not core:
            return cracks_reply(solid, image)
        return reply(segmentation.watershed(-core[0], measure.label(core[0] > 0.6), mask=solid), image)


def watershed(body: bytes) -> dict:
    image = Image.open(io.BytesIO(body))
    grey = filters.gaussian(np.asarray(image.convert("L")), 1)
    solid = grey > filters.threshold_otsu(grey)
    solid = ~solid if solid.mean() > 0.5 else solid
    depth = ndimage.distance_transform_edt(solid)
    peaks, markers = feature.peak_local_max(filters.gaussian(depth, 2), min_distance=10), np.zeros(grey.shape, int)
    markers[tuple(peaks.T)] = np.arange(1, len(peaks) + 1)
    return reply(segmentation.watershed(-depth, markers, mask=solid), image)


def ridge(body: bytes) -> dict:
    image = Image.open(io.BytesIO(body))
    strength = filters.sato(np.asarray(image.convert("L")), sigmas=(1, 2, 4))
    return cracks_reply(filters.apply_hysteresis_threshold(strength, *np.percentile(strength, (98, 99.7))), image)


def superpixels(body: bytes) -> dict:
    image = Image.open(io.BytesIO(body)).convert("RGB")
    return reply(segmentation.slic(np.asarray(image), 400), image, shapes=False)


def cracks_reply(solid: np.ndarray, image: Image.Image) -> dict:
    labels = measure.label(morphology.remove_small_objects(solid, max_size=60))
    answer = reply(labels, image, shapes=False)
    lengths = np.bincount(labels[morphology.skeletonize(labels > 0)], minlength=labels.max() + 1)[1:].tolist()
    for component, length in zip(answer["components"], lengths, strict=True):
        component |= {"length": length, "width": component["area"] / max(length, 1)}
    return answer


def reply(labels: np.ndarray, image: Image.Image, shapes: bool = True) -> dict:
    components, columns = [], np.asfortranarray(labels)
    for region in measure.regionprops(labels, np.asarray(image)):
        encoded = coco.encode((columns == region.label).view(np.uint8))
        component = {
            "box": list(map(int, region.bbox)),
            "center": list(map(float, region.centroid)),
            "area": int(region.area),
            "colour": region.intensity_mean.tolist(),
            "mask": {"size": encoded["size"], "counts": encoded["counts"].decode()},
        }
        if shapes:
            sizes = ("axis_major_length", "axis_minor_length", "orientation", "perimeter", "solidity")
            component |= {name: float(region[name]) for name in sizes}
        components.append(component)
    return {"count": len(components), "components": components}
