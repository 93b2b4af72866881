"""Recipes from a folder that the service may not write to, as Compose and Kubernetes mount one."""

import pytest

from linelens.editing.source import RecipeSource
from linelens.errors import OptionError


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("[!.]*") if path.is_file()}


def test_the_latest_change_stands_wherever_it_was_made_and_through_restarts(tmp_path):
    source, folder = tmp_path / "mount", tmp_path / "data/recipes"
    (source / "frames").mkdir(parents=True)
    for name in ("a.toml", "b.toml", "c.toml", "d.toml", "frames/a.png"):
        (source / name).write_text("mounted")
    following = RecipeSource(source, folder)
    assert contents(folder) == contents(source)
    for name in ("a.toml", "b.toml", "new.toml"):
        (folder / name).write_text("saved")
    (folder / "c.toml").unlink()
    (source / "a.toml").touch()
    edited = contents(folder)
    following.follow()
    following = RecipeSource(source, folder)
    assert contents(folder) == edited
    (source / "a.toml").write_text("changed")
    for name in ("b.toml", "d.toml"):
        (source / name).unlink()
    following.follow()
    assert contents(folder) == {"a.toml": "changed", "b.toml": "saved", "new.toml": "saved", "frames/a.png": "mounted"}


def test_a_configmap_is_followed_through_its_links(tmp_path):
    source, folder = tmp_path / "mount", tmp_path / "recipes"
    for version in ("..1", "..2"):
        (source / version).mkdir(parents=True)
        (source / version / "a.toml").write_text(version)
    (source / "..data").symlink_to("..1")
    (source / "a.toml").symlink_to("..data/a.toml")
    following = RecipeSource(source, folder)
    (source / "..data").unlink()
    (source / "..data").symlink_to("..2")
    following.follow()
    assert contents(folder) == {"a.toml": "..2"}


def test_a_source_that_is_gone_deletes_nothing_and_one_around_the_recipes_is_refused(tmp_path, recipes):
    following = RecipeSource(recipes, tmp_path / "copy")
    with pytest.raises(OptionError, match="apart"):
        RecipeSource(recipes, recipes / "copy")
    recipes.rename(tmp_path / "unmounted")
    with pytest.raises(OptionError, match="no such folder"):
        following.follow()
    assert list(contents(tmp_path / "copy")) == ["discs.toml"]
