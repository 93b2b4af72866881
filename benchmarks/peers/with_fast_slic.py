"""fast-slic's AVX2 build with its defaults, on one thread."""

import numpy as np
from fast_slic.avx2 import SlicAvx2

from jobs import serve, timed


def segment(picture: str, segments: int, labels: str, seconds: float) -> object:
    """`picture` and `labels` are NumPy files, to read and to write."""
    pixels, found = np.load(picture), {}
    # A Slic object starts from its last clusters, so each frame gets a new one, as unrelated frames need.
    times = timed(lambda: found.update(labels=SlicAvx2(segments, num_threads=1).iterate(pixels)), seconds)
    np.save(labels, found["labels"])
    return times


serve(segment)
