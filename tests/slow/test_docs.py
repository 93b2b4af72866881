"""Every page of the manual runs as written, in an empty folder, and prints what it says.

A page's `sh` and `python` blocks run in order, in one shell. A `toml` block is a recipe, saved under the name in its
first line's comment. A `text` or `json` block right after code holds the last lines of its standard output: the words
must be the same, and the numbers near, since they change with a network's weights. With REWRITE_OUTPUTS=1 the page
gets the real lines instead.
"""

import math
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from support import EDIT_KEY, ROOT, free_port, serving

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"```(sh|python|toml)\n(.*?)```\n(?:\n```(?:text|json)\n(.*?)```)?", re.S)
NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")


@pytest.fixture(scope="module")
def as_make_runs_it(tmp_path_factory):
    """The ports of a service with the shipped recipes, by those that the manual names."""
    folder, modbus_port = tmp_path_factory.mktemp("manual"), free_port()
    shutil.copytree(ROOT / "recipes", folder / "recipes")
    with serving(folder, "--recipes", "recipes", "--device", "cpu", "--modbus-port", modbus_port) as server:
        yield {"8000": server.port, "5020": modbus_port}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    def is_sound(file, heading):
        target = page.parent / file if file else page
        if not heading or not target.exists():
            return target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
        return heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    assert [link for link in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()) if not is_sound(*link)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs_and_prints_what_it_says(page, request, tmp_path):
    text = page.read_text()
    blocks = list(BLOCK.finditer(text))
    script = "".join(f"{{\n{as_shell(*each.group(1, 2))}}} > .{number}.out\n" for number, each in enumerate(blocks))
    ports = {"8001": free_port(), "5021": free_port()}
    ports |= request.getfixturevalue("as_make_runs_it") if ":8000" in script else {}
    run(
        re.sub(rf"(?:(?<=:)|(?<=port )|(?<=-p ))({'|'.join(ports)})\b", lambda port: str(ports[port[1]]), script),
        tmp_path,
    )
    for number, block in reversed(list(enumerate(blocks))):
        if block[3] is not None and block[1] != "toml":
            shown = block[3].splitlines()
            printed = (tmp_path / f".{number}.out").read_text("utf-8-sig").rstrip().splitlines()[-len(shown) :]
            if os.environ.get("REWRITE_OUTPUTS"):
                page.write_text(text := text[: block.start(3)] + "\n".join(printed) + "\n" + text[block.end(3) :])
            else:
                assert reads_alike("\n".join(shown), "\n".join(printed)), "It prints:\n" + "\n".join(printed)


def as_shell(language, code):
    if language == "toml":
        named = re.match(r"# (\S+\.toml)\n", code)
        assert named, f"Begin this recipe with its file's name, as a comment:\n{code}"
        return f"cat > {named[1]} <<'END OF BLOCK'\n{code}END OF BLOCK\n"
    return f"python - <<'END OF BLOCK'\n{code}END OF BLOCK\n" if language == "python" else code


def run(script, folder):
    environment = os.environ | {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "LINELENS_EDIT_KEY": EDIT_KEY,
        "NO_PROXY": "127.0.0.1",
    }
    with (folder / ".errors").open("w") as errors:
        shell = subprocess.Popen(["bash", "-exc", script], cwd=folder, env=environment, stderr=errors, process_group=0)
    try:
        assert shell.wait(600) == 0, (folder / ".errors").read_text()
    finally:
        with suppress(ProcessLookupError):  # A page that fails may leave its own service running.
            os.killpg(shell.pid, signal.SIGKILL)


def reads_alike(shown, printed):
    def is_near(one, other):
        return math.isclose(float(one), float(other), rel_tol=0.3, abs_tol=0.05 if "." in one + other else 2)

    same_words = NUMBER.sub("0", shown).split() == NUMBER.sub("0", printed).split()
    return same_words and all(map(is_near, NUMBER.findall(shown), NUMBER.findall(printed)))


def test_an_output_may_drift_but_not_go_stale():
    assert reads_alike('{"count": 117, "share": 0.027}', '{"count": 115, "share": 0.031}')
    assert not reads_alike('{"count": 117}', '{"count": 60}')
    assert not reads_alike("pass", "fail")
    assert not reads_alike("3 holes", "")
