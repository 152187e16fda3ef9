"""JSON between the page and Python: writing answers, and checking arguments against a function's annotations."""

import dataclasses
import inspect
import json
import math
from collections.abc import Callable, Mapping
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from sepset.errors import listing
from sepset.workbench.refusals import RequestError


def encoded(value: Any) -> str:
    """Return `value` as JSON. Numbers that JSON lacks become null.

    >>> encoded({"p": (0.5, math.inf)})
    '{"p":[0.5,null]}'
    """
    try:
        return json.dumps(value, allow_nan=False, separators=(",", ":"), default=_plain)
    except ValueError:
        return encoded(json.loads(json.dumps(value, default=_plain), parse_constant=lambda _: None))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if isinstance(value, Mapping) else value.tolist()


def decoded_arguments(text: str | bytes) -> dict[str, Any]:
    """Return the arguments that a JSON object holds."""
    try:
        arguments = json.loads(text or "{}")
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise RequestError("The arguments of a request must be one JSON object.")
    return arguments


def check_arguments(function: Callable[..., Any], arguments: Mapping[str, Any]) -> None:
    """Refuse arguments that do not fit the parameters of `function` after its first."""
    signature, kinds = _parameters(function)
    try:
        signature.bind(None, **arguments)
    except TypeError:
        takes = listing(list(signature.parameters)[1:]) or "no arguments"
        raise RequestError(f"This request takes {takes}, and was given {listing(arguments) or 'none'}.") from None
    for name, value in arguments.items():
        if not _fits(value, kinds.get(name, Any)):
            raise RequestError(f"{json.dumps(value)[:60]} is not a value that {name!r} can have.", field=name)


@cache
def _parameters(function: Callable[..., Any]) -> tuple[inspect.Signature, dict[str, Any]]:
    return inspect.signature(function), get_type_hints(function)


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is tuple and parts and ... not in parts:
        return isinstance(value, list) and len(value) == len(parts) and all(map(_fits, value, parts))
    if origin in (list, tuple):
        return isinstance(value, list) and (not parts or all(_fits(item, parts[0]) for item in value))
    if origin is dict:
        return isinstance(value, dict) and (not parts or all(_fits(item, parts[1]) for item in value.values()))
    if origin is float:
        return type(value) in (int, float) and -math.inf < value < math.inf and abs(value) < 1e308
    return type(value) is origin if origin in (str, int, bool, NoneType) else True
