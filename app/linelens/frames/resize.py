"""Resizing of pictures and label maps, with pixel centres kept in place."""

import cv2

from linelens.arrays import Array


def scaled_shape(shape: tuple[int, ...], scale: float) -> tuple[int, int]:
    return max(1, round(shape[0] * scale)), max(1, round(shape[1] * scale))


def resized(picture: Array, shape: tuple[int, ...]) -> Array:
    """The picture at `shape` (height, width), without aliasing."""
    height, width = shape[:2]
    # Halving has a fast path in OpenCV, which shrinking by any other ratio lacks.
    while picture.shape[0] >= 2 * height and picture.shape[1] >= 2 * width:
        half = (picture.shape[1] // 2, picture.shape[0] // 2)
        picture = cv2.resize(picture, half, interpolation=cv2.INTER_LINEAR)
    if picture.shape[:2] != (height, width):
        picture = cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)
    return picture


def scaled(picture: Array, scale: float) -> Array:
    return resized(picture, scaled_shape(picture.shape, scale))


def scale_within(picture: Array, most_pixels: float) -> float:
    """The scale, 1 at most, that leaves no more pixels than that."""
    return min(1.0, float(most_pixels / (picture.shape[0] * picture.shape[1])) ** 0.5)


def within(picture: Array, longest_side: int) -> Array:
    """The picture, shrunk if need be."""
    return scaled(picture, min(1, longest_side / max(picture.shape[:2])))


def resized_labels(labels: Array, shape: tuple[int, ...]) -> Array:
    if labels.shape != shape[:2]:
        labels = cv2.resize(labels, (shape[1], shape[0]), interpolation=cv2.INTER_NEAREST_EXACT)
    return labels
