"""The package as users install it, away from the checkout."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, sample_png, serving

UV = Path(sys.executable).with_name("uv")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_serves_the_shipped_model_without_pytorch(tmp_path, source):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *map(str, arguments)], check=True, cwd=tmp_path)

    uv("venv", "--python", sys.executable, "env")
    if source == "wheel":
        uv("build", "--wheel", "--out-dir", ".", ROOT)
    package = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    uv("pip", "install", "--python", "env", "--constraint", ROOT / "constraints.txt", package)
    assert not list((tmp_path / "env").glob("lib/*/site-packages/torch"))
    with serving(tmp_path, program=tmp_path / "env/bin/linelens", until="/healthz") as server:
        reply = server.post("/detect/cracks", content=sample_png("cracks")).json()
        assert (reply["method"], reply["model"]["name"], reply["count"] > 0) == ("unet", "cracks", True)
        assert server.get("/console/main.js").status_code == 200
