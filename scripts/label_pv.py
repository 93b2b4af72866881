"""Model-label real PV frames, so that the next PV model can learn from them.

    python scripts/label_pv.py MODEL.onnx FRAMES_DIR OUT_DIR

Only modules that several views agree on, in a regular table, become labels. Whatever else looks
like a module in any view is marked as not judged, so that the model's misses are not taught.
"""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np

from linelens.arrays import LabelMap
from linelens.datasets.example import files_in
from linelens.frames.decode import read_frame
from linelens.frames.encode import encode
from linelens.frames.frame import Frame
from linelens.frames.resize import resized, scaled
from linelens.inference.device import Device
from linelens.inference.model import Model
from linelens.results.findings import Findings
from linelens.results.labels import only, statistics
from linelens.tasks.objects.scale import Look, best_look
from linelens.tasks.objects.unet import separated
from linelens.tasks.pv.lattice import fit_lattice
from linelens.tasks.pv.quads import areas_of

NOT_JUDGED = 65535
LEAST_TABLE = 6


def label(frame: Frame, model: Model) -> LabelMap:
    scale, shape, views = best_look(frame.picture, model, None).scale, frame.grey.shape, []
    for turns, zoom in enumerate((0.7, 0.85, 1, 1.15)):
        maps = model.maps(np.ascontiguousarray(np.rot90(scaled(frame.picture, scale * zoom), turns)))
        views.append([resized(np.ascontiguousarray(np.rot90(plane, -turns)), shape) for plane in maps])
    mean = (np.sum(views, axis=0, dtype=np.uint16) // len(views)).astype(np.uint8)
    found = fit_lattice(separated(Look(1, mean), model.card, None, shape), frame.picture)
    labels = only(found.labels, trusted(found))
    is_suspect = mean[0] > 70
    is_explained = cv2.dilate((labels > 0).view(np.uint8), np.ones((9, 9))) > 0
    doubtful = cv2.morphologyEx((is_suspect & ~is_explained).view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    return np.where((cv2.dilate(doubtful, np.ones((15, 15))) > 0) & (labels == 0), NOT_JUDGED, labels)


def trusted(found: Findings) -> np.ndarray:
    """Members of large tables; a cut module must be about as compact as a whole one."""
    tables = np.array(found.facts.get("table", []), int)
    areas = statistics(found.labels, found.labels, len(tables))[0]
    fill = areas / np.maximum(areas_of(np.array(found.outlines or []).reshape(-1, 4, 2)), 1)
    return (np.bincount(tables)[tables] >= LEAST_TABLE) & (fill > 0.85)


def main(model_path: Path, frames: Path, out: Path) -> None:
    model = Model(model_path, Device("cpu"))
    for name in ("images", "labels"):
        (out / name).mkdir(parents=True, exist_ok=True)
    for path in files_in(frames):
        shutil.copyfile(path, out / "images" / path.name)
        labels = label(read_frame(path), model).astype(np.uint16)
        (out / "labels" / f"{path.stem}.png").write_bytes(encode(labels))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
