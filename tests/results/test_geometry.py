import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from pycocotools import mask as coco
from skimage import measure

from linelens.results.components import rounded
from linelens.results.labels import mean_colours, only, statistics, touching_pairs
from linelens.results.rectangles import Rectangles
from linelens.results.regions import Regions
from linelens.results.rings import polygons
from linelens.results.subpixel import refined_outlines
from linelens.tasks.objects.flood import flooded

label_maps = arrays(
    np.int32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 3), fill=st.nothing()
).map(lambda labels: only(labels, np.bincount(labels.ravel())[1:] > 0))


@given(label_maps, st.sampled_from([1, 37]))
def test_rle_is_what_pycocotools_writes(labels, zoom):
    labels = labels.repeat(zoom, 0).repeat(zoom, 1)
    expected = [
        coco.encode(np.asfortranarray(labels == label))["counts"].decode() for label in range(1, labels.max() + 1)
    ]
    assert Regions.of(labels).coco_counts() == expected


@given(label_maps)
def test_boxes_areas_centres_and_rectangles(labels):
    regions = Regions.of(labels)
    lengths, widths, _ = regions.rectangles().dimensions()
    for index in range(labels.max()):
        points = np.argwhere(labels == index + 1)[:, ::-1]
        assert regions.boxes[index].tolist() == [*points.min(0), *points.max(0) + 1]
        assert regions.areas[index] == len(points)
        assert regions.centres[index] == pytest.approx(points.mean(0) + 0.5)
        corners = np.concatenate([np.add(points, step) for step in ((0, 0), (0, 1), (1, 0), (1, 1))])
        assert lengths[index] * widths[index] == pytest.approx(
            np.prod(cv2.minAreaRect(corners.astype(np.float32))[1]), rel=1e-4
        )


@pytest.mark.parametrize("count", [2, 3, 7, 60, 3000])
def test_calipers_find_the_smallest_rectangle_around_smooth_and_doubled_outlines(count):
    rng = np.random.default_rng(count)
    turns = rng.uniform(0, 2 * np.pi, (20, count))
    ellipses = np.dstack([np.cos(turns), np.sin(turns)]) @ rng.normal(0, 50, (20, 2, 2))
    lengths, widths, _ = Rectangles.around_each(np.hstack([ellipses, ellipses + 1e-13])).dimensions()
    for points, length, width in zip(ellipses, lengths, widths, strict=True):
        expected = cv2.minAreaRect(points.astype(np.float32))[1]
        assert length * width == pytest.approx(np.prod(expected), rel=1e-3, abs=0.01)
        assert np.hypot(length, width) >= np.ptp(points, axis=0).max() - 1e-6


@given(label_maps)
def test_polygons_with_holes_and_pieces_enclose_exactly_the_pixels(labels):
    centres = np.argwhere(labels >= 0)[:, ::-1] + 0.5
    for label, pieces in enumerate(polygons(labels), 1):
        cover = sum(
            measure.points_in_poly(centres, piece["exterior"]).astype(int)
            - sum(measure.points_in_poly(centres, hole) for hole in piece["holes"])
            for piece in pieces
        )
        assert np.array_equal(cover.reshape(labels.shape), labels == label)


@given(label_maps, st.sampled_from([1, 32]))
def test_statistics_and_neighbours(labels, zoom):
    labels = labels.repeat(zoom, 1)
    values = np.arange(labels.size).astype(np.uint8).reshape(labels.shape)
    colours = np.dstack([values, ~values, values // 3])
    assert np.array_equal(mean_colours(labels, colours, labels.max()), statistics(labels, colours, labels.max())[1])
    for label, figures in enumerate(zip(*statistics(labels, values, int(labels.max())), strict=True), 1):
        own = values[labels == label]
        assert figures == pytest.approx((own.size, own.mean(), own.std(), own.max()), abs=1e-5)
    sides = [
        zip(a.ravel(), b.ravel(), strict=True) for a, b in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))
    ]
    expected = {(min(pair), max(pair)) for side in sides for pair in side if 0 < min(pair) < max(pair)}
    assert set(map(tuple, touching_pairs(labels))) == expected


@pytest.mark.parametrize("angle", [0, 30, 90, 150])
def test_the_angle_is_the_long_sides_from_x_toward_y(angle):
    labels = cv2.fillConvexPoly(
        np.zeros((300, 300), np.int32), np.int32(cv2.boxPoints(((150, 150), (200, 40), angle)).round()), 1
    )
    assert Regions.of(labels).rectangles().dimensions()[2][0] == pytest.approx(angle, abs=0.7)


@pytest.mark.parametrize(("radius", "blur"), [(30.3, 0), (61.7, 0.8), (140.2, 1.2)])
def test_outlines_lie_within_three_hundredths_of_a_pixel(radius, blur):
    centre, fine = np.array([160.37, 159.81]), 12
    y, x = (np.indices((320 * fine,) * 2, np.float32) + 0.5) / fine
    cover = cv2.resize(
        (np.hypot(x - centre[0], y - centre[1]) < radius).astype(np.float32),
        (320, 320),
        interpolation=cv2.INTER_AREA,
    )
    cover = cv2.GaussianBlur(cover, (0, 0), blur) if blur else cover
    (outline,), *_ = refined_outlines((30.5 + 190 * cover).astype(np.uint8), (cover > 0.35).astype(np.int32))
    assert np.abs(np.hypot(*(outline - centre).T) - radius).mean() <= 0.03


def test_rounding_keeps_small_and_large_values():
    assert rounded(np.array([0, 1.23456789e-7, 12.345678, 1234567.891])) == [0, 1.2346e-7, 12.346, 1234567.89]


@given(label_maps, st.data())
def test_flooding_gives_each_reachable_pixel_to_a_marker_in_one_piece(markers, data):
    heights = data.draw(arrays(np.uint8, markers.shape))
    mask = data.draw(arrays(bool, markers.shape, fill=st.just(True)))
    seeds = np.where((markers == 1) & mask, np.arange(1, markers.size + 1).reshape(markers.shape), 0)
    labels, pieces = flooded(seeds, heights, mask), measure.label(mask, connectivity=1)
    assert np.array_equal(labels > 0, np.isin(pieces, pieces[seeds > 0]))
    assert np.array_equal(labels[seeds > 0], seeds[seeds > 0])
    assert measure.label(labels, connectivity=1).max() == np.count_nonzero(seeds)


def test_floods_meet_in_the_valley():
    heights = np.uint8([[200, 90, 250, 180, 120, 30, 100, 200]])
    assert flooded(np.int32([[1, 0, 0, 0, 0, 0, 0, 2]]), heights, heights > 0).tolist() == [[1, 1, 1, 1, 1, 2, 2, 2]]
