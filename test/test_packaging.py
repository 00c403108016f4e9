"""The lists in pyproject.toml, and the links in tileopt/, name every source folder."""

import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
TOOL = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]
FOLDERS = sorted({path.parent.name for path in ROOT.glob("*/__init__.py")} - {"tileopt", "test"})


def test_every_folder_of_modules_is_a_listed_package():
    folders = {path.parent for name in FOLDERS for path in (ROOT / name).rglob("*.py")}
    assert [folder for folder in folders if not (folder / "__init__.py").exists()] == []
    names = [".".join(("tileopt", *folder.relative_to(ROOT).parts)) for folder in folders]
    assert sorted(TOOL["setuptools"]["packages"]) == sorted(["tileopt", *names])


def test_every_link_is_to_a_source_folder():
    links = [path.name for path in (ROOT / "tileopt").iterdir() if path.is_symlink()]
    assert sorted(links) == FOLDERS


@pytest.mark.parametrize("name", FOLDERS)
def test_folder_is_mapped_linked_and_type_checked(name):
    assert TOOL["setuptools"]["package-dir"][f"tileopt.{name}"] == name
    assert (ROOT / "tileopt" / name).readlink() == Path("..", name)
    assert f"tileopt/{name}" in TOOL["pyright"]["include"]
