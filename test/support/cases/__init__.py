"""The op table. Each module here has `CASES`: functions that build a `Case`, by name."""

from importlib import import_module
from pkgutil import iter_modules

FAMILIES = {
    module.name: import_module(f"{__name__}.{module.name}").CASES
    for module in iter_modules(__path__)
}
CASES = {
    f"{family}-{name}": build for family, cases in FAMILIES.items() for name, build in cases.items()
}
