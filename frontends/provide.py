"""Makes the front ends importable by the names that their programs use, in this process alone."""

from __future__ import annotations

import collections.abc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType

from tileopt.frontends.tbe.names import ROOTS

PACKAGES = {
    "tilelang": "tileopt.frontends.tilelang",
    "torch_npu": "tileopt.frontends.torch_npu",
}
"""Each name that is provided, with all its submodules, and the package behind it."""

COMPANIONS = {"torch": "torch_npu"}
"""What is imported right after a package, if the program ever imports that."""


def _renamed(name: str, old: str, new: str) -> str | None:
    return new + name[len(old) :] if f"{name}.".startswith(f"{old}.") else None


def provided_name(name: str) -> str | None:
    """What programs call the module `name`, given by either of its names, if it is provided."""
    names = (
        _renamed(name, old, alias) for alias, ours in PACKAGES.items() for old in (ours, alias)
    )
    return next(filter(None, names), None)


class _Alias(Loader):
    def __init__(self, ours: str):
        self._ours = ours

    def exec_module(self, module: ModuleType) -> None:
        import_module(self._ours)
        # Importing a submodule binds it in its package, over any function of the same name. So
        # those that are loaded must not be imported again by their other name.
        for name, loaded in list(sys.modules.items()):
            if alias := _renamed(name, self._ours, module.__name__):
                sys.modules[alias] = loaded


class _Accompanied(Loader):
    def __init__(self, loader: Loader):
        self._loader = loader

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return self._loader.create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        assert module.__spec__ is not None
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        import_module(PACKAGES[COMPANIONS[module.__name__]])


class _Finder(MetaPathFinder):
    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if fullname in COMPANIONS:
            others = (finder for finder in sys.meta_path if finder is not self)
            spec = next(filter(None, (finder.find_spec(fullname, path) for finder in others)), None)
            if spec is not None and spec.loader is not None:
                spec.loader = _Accompanied(spec.loader)
            return spec
        if fullname.partition(".")[0] in ROOTS:
            return import_module("tileopt.frontends.tbe.views").spec_of(fullname)
        for alias, package in PACKAGES.items():
            if (ours := _renamed(fullname, alias, package)) and find_spec(ours):
                return ModuleSpec(fullname, _Alias(ours))
        return None


_FINDER = _Finder()


def provide() -> None:
    """From now on, `PACKAGES` and TBE's `ROOTS` import ours. Nothing loads until asked for."""
    if _FINDER in sys.meta_path:
        return
    if taken := sorted({*PACKAGES, *ROOTS} & sys.modules.keys()):
        raise RuntimeError(f"tile-opt cannot provide {taken[0]}: another one is already imported")
    # Where the vendor's torch_npu is installed, torch would import that name while half loaded.
    if find_spec("torch_npu") is not None:
        os.environ["TORCH_DEVICE_BACKEND_AUTOLOAD"] = "0"
    sys.meta_path.insert(0, _FINDER)
    # TBE operators were written for Python 3.7, which also had these in `collections`. They
    # import them before any name of TBE's, so this cannot wait to see if the program is one.
    for name in ("Iterable", "Mapping", "Sequence"):
        setattr(collections, name, getattr(collections.abc, name))
    for name, companion in COMPANIONS.items():
        if sys.modules.get(name) is not None:
            import_module(companion)
