"""The kinds of scene that each task learns from, and their shares."""

from collections.abc import Mapping

from linelens.scenes.cells import cell_scene, chamber_scene
from linelens.scenes.cracks import crack_scene
from linelens.scenes.pv import close_scene, pv_scene, steep_scene
from linelens.scenes.scene import Generator, Materials, Rng, Scene, Shape
from linelens.scenes.wall_cracks import wall_scene


def _mixed(shares: Mapping[Generator, float]) -> Generator:
    def generate(rng: Rng, shape: Shape, materials: Materials) -> Scene:
        return list(shares)[rng.choice(len(shares), p=list(shares.values()))](rng, shape, materials)

    return generate


ARRAYS = _mixed({pv_scene: 0.4, close_scene: 0.2, steep_scene: 0.4})
MICROGRAPHS = _mixed({cell_scene: 0.5, chamber_scene: 0.5})
SURFACES = _mixed({crack_scene: 0.22, wall_scene: 0.78})
