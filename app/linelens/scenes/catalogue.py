"""Each task's scene generator."""

from collections.abc import Callable

import numpy as np

from linelens.scenes.cells import cell_scene
from linelens.scenes.cracks import crack_scene
from linelens.scenes.grains import grain_scene
from linelens.scenes.parts import part_scene
from linelens.scenes.pv import pv_scene
from linelens.scenes.scene import Materials, Rng, Scene, Shape

GENERATORS: dict[str, Callable[[Rng, Shape, Materials], Scene]] = {
    "pv": pv_scene,
    "grains": grain_scene,
    "cells": cell_scene,
    "defects": part_scene,
    "cracks": crack_scene,
}


def generate(task: str, seed: int, shape: Shape = (512, 640), materials: Materials | None = None) -> Scene:
    """One of the varied scenes that training draws, the same for the same seed."""
    return GENERATORS[task](np.random.default_rng(seed), shape, materials or Materials())
