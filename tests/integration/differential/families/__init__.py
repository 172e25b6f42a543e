"""Each module here defines one FAMILY of commands."""

from importlib import import_module
from pkgutil import iter_modules

from ..grammar import Family

FAMILIES: list[Family] = [
    import_module(f"{__name__}.{module.name}").FAMILY for module in iter_modules(__path__)
]
