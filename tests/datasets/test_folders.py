import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from linelens.datasets.folder import load, read_dataset
from linelens.errors import DatasetError

BOXES = [(2, 3, 12, 9), (20, 10, 30, 25), (4, 20, 10, 28), (33, 2, 39, 8)]
CLASSES = ["sound", "broken", "sound", "broken"]
OUTLINES = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)] for x0, y0, x1, y1 in BOXES]
LABELS = np.zeros((30, 40), np.uint8)
for number, (x0, y0, x1, y1) in enumerate(BOXES, 1):
    LABELS[y0:y1, x0:x1] = number


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def as_coco(folder):
    shapes = [[np.ravel(outline).tolist()] for outline in OUTLINES[:3]]
    shapes.append({"size": [30, 40], "counts": coco.encode(np.asfortranarray(LABELS == 4))["counts"].decode()})
    content = {
        "images": [{"id": 5, "file_name": "C:\\shots\\a.png", "width": 40, "height": 30}],
        "categories": [{"id": index, "name": name} for index, name in enumerate(CLASSES[:2])],
        "annotations": [
            {"image_id": 5, "category_id": index % 2, "segmentation": shape} for index, shape in enumerate(shapes)
        ],
    }
    (folder / "export.json").write_text(json.dumps(content), "utf-8-sig")


def as_labelme(folder):
    shapes = [{"label": name, "points": outline} for name, outline in zip(CLASSES, OUTLINES, strict=True)]
    shapes[0] |= {"points": OUTLINES[0][::-2], "shape_type": "rectangle"}
    (folder / "images/a.json").write_text(json.dumps({"shapes": shapes}))


def as_yolo(folder):
    (folder / "labels").mkdir()
    lines = (
        f"{index % 2} " + " ".join(f"{x / 40} {y / 30}" for x, y in outline) for index, outline in enumerate(OUTLINES)
    )
    (folder / "labels/a.txt").write_text("\r\n".join(lines))
    (folder / "data.yaml").write_text("names: [sound, broken]")


PALETTE = np.array([(0, 0, 0), *[(255, 0, 0), (0, 255, 0)] * 2], np.uint8)
LAYOUTS = {
    "binary masks": (lambda folder: save(folder / "masks/a_mask.png", (LABELS > 0) * np.uint8(255)), []),
    "masks of instances": (lambda folder: save(folder / "labels/a.png", LABELS.astype(np.uint16) * 300), []),
    "masks of classes": (
        lambda folder: save(folder / "masks/a.png", PALETTE[LABELS]),
        ["#00ff00", "#ff0000"],
    ),
    "COCO": (as_coco, ["broken", "sound"]),
    "LabelMe": (as_labelme, ["broken", "sound"]),
    "YOLO": (as_yolo, ["broken", "sound"]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_tools_labels_give_the_same_objects(tmp_path, layout):
    write, classes = LAYOUTS[layout]
    save(tmp_path / "images/a.png", LABELS)
    (tmp_path / "images/._a.png").write_bytes(b"left by macOS")
    write(tmp_path)
    dataset = read_dataset(tmp_path)
    labels = load(*dataset.examples)[1].labels
    assert (dataset.layout, dataset.classes) == (layout, classes)
    assert len(set(zip(labels.ravel(), LABELS.ravel(), strict=True))) == labels.max() + 1 == 5


def test_all_missing_and_wrongly_sized_masks_are_named(tmp_path):
    for name in "abc":
        save(tmp_path / f"images/{name}.png", LABELS)
    save(tmp_path / "masks/a.png", LABELS)
    save(tmp_path / "masks/c.png", LABELS[:20])
    with pytest.raises(DatasetError, match=r"(?s)b\.png is missing.*c\.png is 40×20, but its frame is 40×30"):
        read_dataset(tmp_path)


def test_a_palettes_first_entry_is_background_whatever_its_colour(tmp_path):
    save(tmp_path / "images/a.png", LABELS)
    (tmp_path / "masks").mkdir()
    mask = Image.fromarray((LABELS > 0).astype(np.uint8))
    mask.putpalette([68, 1, 84, 253, 231, 37])
    mask.save(tmp_path / "masks/a.png")
    assert np.array_equal(load(*read_dataset(tmp_path).examples)[1].labels > 0, LABELS > 0)


def test_yolo_boxes_are_refused(tmp_path):
    save(tmp_path / "a.png", LABELS)
    (tmp_path / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    with pytest.raises(DatasetError, match=r"a\.txt.*line 1 is a box"):
        read_dataset(tmp_path)
