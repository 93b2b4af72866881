"""Find printed ArUco markers, and take the plane's perspective and scale from them."""

from functools import cache

import cv2
import numpy as np
from scipy.optimize import least_squares

from linelens.arrays import Array, Grey, Points
from linelens.calibration.calibration import Calibration
from linelens.calibration.edges import edge_offsets, profiles, slopes
from linelens.calibration.homography import between, projected
from linelens.calibration.lens import Lens, straightened
from linelens.errors import CalibrationError
from linelens.frames.frame import Frame
from linelens.frames.resize import scale_within, scaled

DICTIONARY = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
CELLS = 6
"""Along a marker's side: four of code and two of black border."""

_SQUARE = np.array([(0, 0), (CELLS, 0), (CELLS, CELLS), (0, CELLS)], float)
_SEARCH_PIXELS = 2000 * 1500
_LEAST_SIDE_PX = 24
_MOST_MARKERS = 24
_MOST_EDGE_MISS = 0.06
"""In cells. Texture that happens to read as a marker has no such straight edges."""
_MOST_CORNER_MISS = 0.02
"""As a share of a side, from where equal squares in one plane would have their corners."""
_CORNER_NOISE_PX = 0.03
_MOST_UNCERTAINTY = 0.03
"""Of a length in the frame's middle half, as the standard deviation that this noise causes."""
_USUAL_MARGIN, _WIDEST_MARGIN = 1.1, 6
"""Of the white paper around a marker, in cells."""


def by_markers(frame: Frame, side_mm: float, lens: Lens | None) -> Calibration:
    """The perspective under which all markers are squares of that side, wherever they lie and however turned.

    OpenCV finds and reads them (Garrido-Jurado et al., 2014). Each one's corners are then fitted to all the edges
    of its pattern, and one homography to all corners. The plane's origin is the first corner of the marker with the
    lowest number, and its y axis runs down the frame's middle.
    """
    found = [corners for each in _detected(frame.grey) if (corners := _refined(frame.grey, *each)) is not None]
    if not found:
        raise CalibrationError(
            f"marker_mm: no marker was found. It must be of DICT_4X4_50, whole, sharp, {_LEAST_SIDE_PX} px wide or "
            "more, and have white around it. `linelens sample markers` writes a sheet."
        )
    seen = straightened(np.array(found), lens)
    to_cells, miss, shaken = _plane_of(seen)
    if miss > _MOST_CORNER_MISS * CELLS:
        raise CalibrationError(
            f"marker_mm: the {len(found)} markers are not equal squares in one plane. Use markers of one size, and "
            "keep them flat."
        )
    middle = seen.mean((0, 1))
    if _uncertainty(to_cells, shaken, middle, frame) > _MOST_UNCERTAINTY:
        raise CalibrationError(
            "marker_mm: the markers are too small to tell the perspective across the frame. Use a larger one, or "
            "several that lie around the objects."
        )
    to_mm = np.diag([side_mm / CELLS, side_mm / CELLS, 1]) @ to_cells
    top, bottom = projected(np.array([(frame.width / 2, middle[1] + step) for step in (0, 1)]), to_mm)
    across, down = (bottom - top) / np.hypot(*(bottom - top))
    upright = np.array([(down, -across, 0), (across, down, 0), (0, 0, 1)]) @ to_mm
    papers = tuple(_paper(frame.grey, corners) for corners in found)
    return Calibration.of_homography("marker", upright, middle, lens, papers)


def _detected(grey: Grey) -> list[tuple[int, Points]]:
    """Each marker's number and its rough corners, clockwise from its own top left; the lowest number first."""
    parameters = cv2.aruco.DetectorParameters()
    # With only 16 bits, correcting one would let texture pass for a marker.
    parameters.errorCorrectionRate = 0
    scale = scale_within(grey, _SEARCH_PIXELS)
    small = scaled(grey, scale)
    parameters.minMarkerPerimeterRate = 3 * _LEAST_SIDE_PX / max(small.shape)
    corners, numbers, _ = cv2.aruco.ArucoDetector(DICTIONARY, parameters).detectMarkers(small)
    if numbers is None:
        return []
    quads = (np.reshape(corners, (-1, 4, 2)).astype(float) + 0.5) / scale
    return sorted(zip(numbers.ravel().tolist(), quads, strict=True), key=lambda each: each[0])[:_MOST_MARKERS]


@cache
def _edges_of(number: int) -> tuple[Points, Points]:
    """Points on the edges of a marker's pattern, in cells, and there the normals from black to white."""
    is_white = np.pad(cv2.aruco.generateImageMarker(DICTIONARY, number, CELLS) > 0, 1, constant_values=True)
    points, normals = [], []
    for axis, (normal, along) in zip((1, 0), (np.eye(2), np.eye(2)[::-1]), strict=True):
        rises = np.diff(is_white.astype(int), axis=axis)
        for row, column in np.argwhere(rises):
            for share in np.linspace(0.25, 0.75, 6):
                points.append(np.array([column, row]) + (share - 1) * along)
                normals.append(rises[row, column] * normal)
    return np.array(points), np.array(normals)


def _refined(grey: Grey, number: int, corners: Points) -> Points | None:
    """Gauss-Newton steps on the four corners, and on how far ink or glare has moved every edge toward white."""
    points, normals = _edges_of(number)
    cell_px = np.hypot(*(corners - np.roll(corners, 1, 0)).T).min() / CELLS
    for reach in (0.45, *[min(0.45, max(4 / cell_px, 0.12))] * 2):
        to_frame = between(_SQUARE, corners)
        placed = projected(points, to_frame)
        steps = (projected(points + 0.01 * normals, to_frame) - placed) / 0.01
        offsets = np.linspace(-reach, reach, 33)
        misses = edge_offsets(slopes(profiles(grey, placed, steps, offsets)), offsets)
        # How far each edge point moves along its normal as a corner moves by a pixel.
        nudged = (between(corners + nudge.reshape(4, 2), _SQUARE) for nudge in np.eye(8))
        effects = np.column_stack(
            [*(((points - projected(placed, back)) * normals).sum(1) for back in nudged), np.ones(len(points))]
        )
        is_used = np.ones(len(points), bool)
        for _ in range(2):
            solution = np.linalg.lstsq(effects[is_used], misses[is_used])[0]
            left = np.abs(misses - effects @ solution)
            is_used = left < 4.5 * np.median(left) + 1e-3
        corners = corners + solution[:8].reshape(4, 2)
    return corners if np.median(left) < _MOST_EDGE_MISS else None


def _plane_of(seen: Array) -> tuple[Array, float, list[Array]]:
    """From N×4×2 corners: the homography to the first marker's cells, and the worst corner's miss in cells.

    Also the homography as the corners' noise would shake it, by one standard deviation in each independent way.
    """
    square = (_SQUARE - CELLS / 2) @ (1, 1j)

    def misses(first: Array) -> Array:
        """In cells, from the squares that fit best, if the first marker's corners are truly these."""
        flat = projected(seen, between(first.reshape(4, 2), _SQUARE)) @ (1, 1j)
        centred = flat - flat.mean(1, keepdims=True)
        off = centred - np.exp(1j * np.angle(centred @ square.conj()))[:, None] * square
        # Turning or shifting the whole plane changes nothing, so the first marker is held in place.
        off[0] = flat[0] - _SQUARE @ (1, 1j)
        parts: Array = off.ravel().view(float)
        return parts

    fit = least_squares(misses, seen[0].ravel(), method="lm")
    _, firmness, ways = np.linalg.svd(fit.jac, full_matrices=False)
    noise = _CORNER_NOISE_PX * CELLS / np.hypot(*(seen - np.roll(seen, 1, 1)).T).mean()
    best, *shaken = (
        between(each.reshape(4, 2), _SQUARE) for each in (fit.x, *(fit.x + noise * ways / firmness[:, None]))
    )
    return best, float(np.abs(fit.fun).max()), shaken


def _uncertainty(best: Array, shaken: list[Array], middle: Array, frame: Frame) -> float:
    """The standard deviation of the scale, as a share, at the worst corner of the frame's middle half."""
    places = (_SQUARE / CELLS + 0.5) / 2 * (frame.width, frame.height)
    usual, *others = (Calibration.of_homography("marker", each, middle, None) for each in (best, *shaken))
    # Toward a horizon every calibration grows uncertain, and little is measured there.
    near = places[usual.depths(places) > 0.5]
    changes = [[other.mm_per_px(place) / usual.mm_per_px(place) - 1 for other in others] for place in near]
    return float(max(map(np.linalg.norm, changes), default=0))


def _paper(grey: Grey, corners: Points) -> Points:
    """The marker with its white margin: out to the paper's edge on each side, where that is near."""
    to_frame, depths = between(_SQUARE, corners), np.arange(0.3, _WIDEST_MARGIN, 0.1)
    margins = []
    for start, end in zip(_SQUARE, np.roll(_SQUARE, -1, 0), strict=True):
        outward = (end - start)[::-1] * (1, -1) / CELLS
        side = np.linspace(start, end, 15)[:, None] + np.r_[-0.5, depths][:, None] * outward
        places = projected(side, to_frame).reshape(-1, 2).clip(0, grey.shape[::-1])
        levels = profiles(grey, places, np.zeros_like(places), np.zeros(1)).reshape(15, -1)
        black, white = np.median(levels[:, 0]), np.median(levels[:, 1])
        # Objects and print lie on a sheet too, so its edge is where the white ends along nearly all of the side.
        is_off = (np.abs(levels[:, 1:] - white) > 0.15 * (white - black)).mean(0) > 0.9
        ends = depths[:-5][np.convolve(is_off, np.ones(6), "valid") == 6]
        margins.append(ends[0] + 0.3 if len(ends) else _USUAL_MARGIN)
    top, right, bottom, left = margins
    return projected(_SQUARE + np.array([(-left, -top), (right, -top), (right, bottom), (-left, bottom)]), to_frame)
