"""What a module's values show that its source does not. None of their code is run."""

from __future__ import annotations

import abc
import enum
import functools
import sys
from types import FunctionType
from typing import Any

from _pawmark.modules import file_of, is_standard
from _pawmark.probes import State

PLAIN_METACLASSES = (type, abc.ABCMeta, enum.EnumMeta)

# By type: the attribute that holds the function whose results it keeps.
CACHES: dict[type, str] = {
    type(functools.cache(len)): "__wrapped__",
    functools.cached_property: "func",
}

members_of = vars(type)["__dict__"].__get__
ancestors_of = vars(type)["__mro__"].__get__


def is_class_of(value: object, module: str) -> bool:
    return issubclass(type(value), type) and members_of(value).get("__module__") == module


def is_watched(cls: type) -> bool:
    """Whether making a class showed it to a metaclass, a base or a member."""
    watchers = [it for it in ancestors_of(cls)[1:-1] if "__init_subclass__" in members_of(it)]
    watchers += [] if type(cls) in PLAIN_METACLASSES else [type(cls)]
    for kind in [type(it) for it in members_of(cls).values() if type(it) is not FunctionType]:
        watchers += [it for it in ancestors_of(kind) if "__set_name__" in members_of(it)]
    homes = {str(members_of(it).get("__module__", "builtins")) for it in watchers} - {"builtins"}
    return not all(is_standard(file_of(sys.modules.get(home))) for home in homes)


def hides_calls(value: object, module: str) -> bool:
    """Whether it is, or has, a cache around a probed function that was not taken for a keeper."""
    members = members_of(value).values() if is_class_of(value, module) else [value]
    return any(type(type(it)) is type and type(it) in CACHES and is_unkept(it) for it in members)


def is_unkept(cache: Any) -> bool:
    function = vars(cache).get(CACHES[type(cache)])
    code = function.__code__ if type(function) is FunctionType else None
    has_probes = code is not None and any(type(it) is State for it in code.co_consts)
    return code is not None and has_probes and "@keeper" not in code.co_varnames
