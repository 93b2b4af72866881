import shutil
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

import linelens
from linelens.workers.pool import Workers
from support import ROOT, darkness_model, serving

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

DISCS = """
task = "grains"
[options]
method = "watershed"
[[limits]]
field = "count"
min = 2
max = 3
"""


@pytest.fixture(scope="session")
def inspector():
    return linelens.Inspector(device="cpu")


@pytest.fixture(scope="session")
def workers(inspector):
    with closing(Workers(inspector.models.device)) as running:
        running.start(inspector.models, 2)
        yield running


@pytest.fixture
def recipes(tmp_path):
    (tmp_path / "recipes").mkdir()
    (tmp_path / "recipes" / "discs.toml").write_text(DISCS)
    return tmp_path / "recipes"


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    shutil.copytree(ROOT / "recipes", folder / "recipes")
    (folder / "recipes" / "discs.toml").write_text(DISCS)
    flags = (
        "--recipes",
        "recipes",
        "--models",
        darkness_model(tmp_path_factory.mktemp("models")),
        "--device",
        "cpu",
    )
    with serving(folder, *flags, "--max-body-mb", 20, "--max-megapixels", 30, "--upload-timeout", 1) as running:
        yield running
