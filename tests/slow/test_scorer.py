import json
import subprocess
import sys

import pytest

from support import DATA, SHARED, cli, needs_data


@needs_data
@pytest.mark.parametrize(
    ("task", "path", "name"),
    [
        ("pv", "/segment/pv", "pv/bommes-thermal/test"),
        ("cracks", "/detect/cracks", "cracks/cfd/test"),
        ("superpixels", "/superpixels", "superpixels/bsds500/train"),
    ],
)
def test_eval_agrees_with_the_independent_scorer(server, task, path, name):
    theirs = json.loads(
        subprocess.check_output([sys.executable, SHARED / "score", str(server.base_url.join(path)), DATA / name])
    )
    ours = json.loads(cli("eval", task, DATA / name, "--json", "--device", "cpu").stdout)
    del theirs["median_ms"]
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, abs=2e-4)
