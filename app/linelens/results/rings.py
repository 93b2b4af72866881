"""The outlines of all components along pixel edges, holes and separate pieces included."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from skimage.measure import label

from linelens.arrays import Array, LabelMap, Points
from linelens.cores import kernel
from linelens.results.labels import changes
from linelens.results.reply import Polygon


@dataclass(frozen=True)
class Rings:
    points: Array
    """Every pixel corner on every ring, as x, y. Exteriors run clockwise on the screen."""
    first: Array
    """Ring i is points[first[i]:first[i + 1]]."""
    owners: Array
    areas: Array
    """Negative for holes."""

    @classmethod
    def of(cls, labels: LabelMap) -> Self:
        return cls(*_trace(np.ascontiguousarray(labels)))

    def largest(self) -> Array:
        """For each label that has pixels, in order, the ring around its largest piece."""
        order = np.lexsort((-self.areas, self.owners))
        rings: Array = order[np.unique(self.owners[order], return_index=True)[1]]
        return rings

    def resampled(self, rings: Array, count: int) -> Array:
        """len(rings)×count×2 points, evenly along each ring, with the pixel steps smoothed away."""
        return _resampled(self.points, self.first, rings, count)


def polygons(labels: LabelMap, outlines: Sequence[Points | None] | None = None) -> list[list[Polygon]]:
    """Each label's pieces. A sub-pixel outline stands in for a component that is one piece without holes."""
    rings = Rings.of(labels)
    starts, stops = rings.first[:-1], rings.first[1:]
    before, after = np.roll(rings.points, 1, 0), np.roll(rings.points, -1, 0)
    before[starts], after[stops - 1] = rings.points[stops - 1], rings.points[starts]
    is_corner = (before[:, 0] != after[:, 0]) & (before[:, 1] != after[:, 1])
    corners, ends = rings.points[is_corner], np.r_[0, np.cumsum(is_corner)][rings.first].tolist()
    owners, is_hole = rings.owners.tolist(), (rings.areas < 0).tolist()
    counts = np.bincount(rings.owners, minlength=1).tolist()
    # A ring starts on the top edge of one of its own pixels, which tells whose hole it is, if its label has several.
    x, y = rings.points[starts].T
    in_pieces = np.bincount(rings.owners, rings.areas > 0) > 1
    pieces = label(labels, connectivity=1)[y, x].tolist() if in_pieces[rings.owners[is_hole]].any() else owners
    result: list[list[Polygon]] = [[] for _ in counts[1:]]
    by_piece: dict[int, Polygon] = {}
    for ring, (owner, piece) in enumerate(zip(owners, pieces, strict=True)):
        outline = outlines[owner - 1] if outlines and counts[owner] == 1 else None
        path = (corners[ends[ring] : ends[ring + 1]] if outline is None else outline.round(2)).tolist()
        if is_hole[ring]:
            by_piece[piece]["holes"].append(path)
        else:
            by_piece[piece] = Polygon(exterior=path, holes=[])
            result[owner - 1].append(by_piece[piece])
    return result


@kernel
def _trace(labels: LabelMap) -> tuple[Array, Array, Array, Array]:
    """Walk each ring with its owner on the right hand. Pixels that meet only at a corner are apart."""
    height, width = labels.shape
    is_walked = np.zeros((height, width), np.bool_)
    outside, places = np.zeros(width, labels.dtype), np.empty(width + 1, np.int64)
    points, first, owners, areas = [np.int32(0)], [0], [0], [0]

    def owns(owner: int, x: int, y: int) -> bool:
        return bool(0 <= x < width and 0 <= y < height and labels[y, x] == owner)

    for top in range(height):
        for left in changes(labels[top - 1] if top else outside, labels[top], places):
            owner = labels[top, left]
            if not owner or is_walked[top, left]:
                continue
            x, y, dx, dy, area = left, top, 1, 0, 0
            while dx != 1 or not is_walked[y, x]:
                if dx == 1:
                    is_walked[y, x] = True
                points.append(np.int32(x))
                points.append(np.int32(y))
                x, y, area = x + dx, y + dy, area + x * dy
                if not owns(owner, x + (dx - dy - 1) // 2, y + (dy + dx - 1) // 2):
                    dx, dy = -dy, dx
                elif owns(owner, x + (dx + dy - 1) // 2, y + (dy - dx - 1) // 2):
                    dx, dy = dy, -dx
            first.append(len(points) // 2)
            owners.append(owner)
            areas.append(area)
    return np.array(points)[1:].reshape(-1, 2), np.array(first), np.array(owners)[1:], np.array(areas)[1:]


@kernel
def _resampled(points: Array, first: Array, rings: Array, count: int) -> Array:
    result = np.zeros((len(rings), count, 2))
    for index, ring in enumerate(rings):
        size = first[ring + 1] - first[ring]
        reach = min(max(size / 40, 1.0), 3.0)
        for place in range(count):
            middle, x, y, total = place * size / count, 0.0, 0.0, 0.0
            for step in range(int(middle - reach) - 1, int(middle + reach) + 2):
                weight = max(reach - abs(step - middle), 0)
                point = first[ring] + (step if 0 <= step < size else step % size)
                x, y, total = x + weight * points[point, 0], y + weight * points[point, 1], total + weight
            result[index, place, 0], result[index, place, 1] = x / total, y / total
    return result
