"""The wheel holds the whole package and nothing else, and works away from the checkout."""

import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import tileopt
from support import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
FOLDERS = PROJECT["tool"]["setuptools"]["package-dir"]


def test_wheel(tmp_path):
    if find_spec("setuptools") is None or int(version("setuptools").split(".")[0]) < 77:
        pytest.skip("building offline needs the setuptools of the dev extra")
    source, site, away = (tmp_path / name for name in ("source", "site", "away"))
    # A copy, since setuptools keeps in build/ the files that a checkout once had.
    skipped = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    shutil.copytree(ROOT, source, symlinks=True, ignore=skipped)
    build = "import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])"
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=source, check=True)
    [wheel] = tmp_path.glob("*.whl")

    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    modules = {
        Path(*package.split("."), path.relative_to(ROOT / folder)).as_posix()
        for package, folder in FOLDERS.items()
        for path in (ROOT / folder).rglob("*.py")
    }
    assert shipped == {*modules, "tileopt/py.typed", "tileopt/sim/timing/page.html"}

    flags = ["--quiet", "--no-deps", "--no-index", "--no-compile", "--disable-pip-version-check"]
    pip = [sys.executable, "-m", "pip", "install", *flags, "--target", site, wheel]
    subprocess.run(pip, check=True)
    assert {path.name for path in (site / "bin").iterdir()} == set(PROJECT["project"]["scripts"])

    # -S leaves out the editable install's path hook, so that only the wheel can be imported.
    libraries = dict.fromkeys(Path(find_spec(n).origin).parents[1] for n in ("xdsl", "numpy"))
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [site, *libraries]))}
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(*words):
        command = [sys.executable, "-S", *words]
        return subprocess.check_output(command, cwd=away, env=env, text=True)

    away.mkdir()
    shutil.copy(ROOT / "examples" / "add.mlir", away)
    np.save(away / "x.npy", np.ones((40, 300), np.float16))
    run(site / "bin" / "tile-opt", "--lower-to-ascendc", "add.mlir", "-o", "low.mlir")
    run(site / "bin" / "tile-run", "low.mlir", "x.npy", "x.npy", "x.npy", "-o", "out.npz")
    with np.load(away / "out.npz") as arrays:
        assert (arrays["arg2"] == 2).all()
    cpp = tileopt.compile(away / "add.mlir").cpp
    assert run(site / "bin" / "tile-translate", "low.mlir") == cpp
    stock = ["-m", "xdsl.tools.xdsl_opt", "add.mlir", "-p", "lower-to-ascendc", "-t", "tile-cpp"]
    assert run(*stock) == cpp
