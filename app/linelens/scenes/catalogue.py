"""Each task's scene generator."""

from collections.abc import Callable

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
