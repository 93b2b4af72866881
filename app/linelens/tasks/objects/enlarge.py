"""Bring labels from the working scale to the frame's, with smooth outlines."""

import numpy as np

from linelens.arrays import Grey, LabelMap
from linelens.cores import kernel
from linelens.frames.resize import resized


def at_full_size(labels: LabelMap, confidence: Grey, threshold: float, shape: tuple[int, int]) -> LabelMap:
    """A pixel is taken where the interpolated confidence is over the threshold, by the label nearest to it."""
    if labels.shape == shape:
        return labels
    result = np.empty(shape, np.int32)
    _vote(labels, np.ascontiguousarray(resized(confidence, shape)), float(threshold), result)
    return result


@kernel
def _vote(labels: LabelMap, confidence: Grey, threshold: float, result: LabelMap) -> None:
    """The four labels around each confident pixel vote with their bilinear weights. The background has no vote."""
    height, width = confidence.shape
    rows, columns = labels.shape
    lefts, shares, last = np.empty(width, np.uint32), np.empty(width), np.uint32(columns - 1)
    for x in range(width):
        column = min(max((x + 0.5) * (columns / width) - 0.5, 0), columns - 1)
        lefts[x], shares[x] = int(column), column - int(column)
    # Between two rows of labels: each pixel's upper left one, and the pixels whose four are not all that one.
    agreed, disputed, count, prepared = np.empty(width, np.int32), np.empty(width + 1, np.uint32), 0, -1
    for y in range(height):
        row = min(max((y + 0.5) * rows / height - 0.5, 0), rows - 1)
        top, down = int(row), row - int(row)
        upper, lower, levels, owners = labels[top], labels[min(top + 1, rows - 1)], confidence[y], result[y]
        if top != prepared:
            count, prepared = 0, top
            for x in range(width):
                left, right, own = lefts[x], min(np.uint32(lefts[x] + 1), last), upper[lefts[x]]
                agreed[x], disputed[count] = own, x
                count += ((own ^ upper[right]) | (own ^ lower[left]) | (own ^ lower[right])) != 0
        for x in range(width):
            owners[x] = agreed[x] * (levels[x] > threshold)
        for x in disputed[:count]:
            if levels[x] <= threshold:
                continue
            left, right, across = lefts[x], min(np.uint32(lefts[x] + 1), last), shares[x]
            near = (upper[left], upper[right], lower[left], lower[right])
            weights = ((1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across)
            winner, most = 0, 0.0
            for candidate in near:
                votes = 0.0
                for corner in range(4):
                    votes += weights[corner] * (near[corner] == candidate)
                if candidate and votes > most:
                    winner, most = candidate, votes
            owners[x] = winner
