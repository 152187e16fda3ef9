"""Libraries that only some users install."""

from importlib import import_module
from types import ModuleType

from sepset.errors import MissingExtraError


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of sepset's extras, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(extra, error.name or module) from None
