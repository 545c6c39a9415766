"""Facts about modules and the import system."""

from __future__ import annotations

import os
import sys
from importlib import machinery
from types import CodeType, FunctionType

from _pawmark.stored import read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

# Stands for the probes' state in cached code. Made here, so that this file's code does not hold it.
PLACEHOLDER = "".join(["\0", "pawmark"])

BOOTSTRAP: Any = sys.modules["_frozen_importlib"]
EXTENSIONS = tuple(machinery.EXTENSION_SUFFIXES)
STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def hidden(function: Function) -> Function:
    """Passes a function off as part of the import system, which warnings and tracebacks skip."""
    code = function.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    names = {**function.__globals__, "__name__": BOOTSTRAP.__name__, "__tracebackhide__": True}
    disguised = FunctionType(code, names, None, function.__defaults__, function.__closure__)
    return disguised  # type: ignore[return-value]


def armed(code: CodeType, state: object) -> CodeType:
    constants = list(code.co_consts)
    for position, constant in enumerate(constants):
        if type(constant) is CodeType:
            constants[position] = armed(constant, state)
        elif type(constant) is str and constant == PLACEHOLDER:
            constants[position] = state
    return code.replace(co_consts=tuple(constants))


def attribute(module: object, name: str) -> Any:
    """Reads a module's variable without waking a lazy module."""
    try:
        return object.__getattribute__(module, "__dict__").get(name)
    except (AttributeError, TypeError):
        return None


def file_of(module: object) -> str:
    file = attribute(module, "__file__")
    return file if isinstance(file, str) else ""


def is_installed(file: str) -> bool:
    return "/site-packages/" in file or "/dist-packages/" in file


def is_standard(file: str) -> bool:
    return file.startswith(STANDARD_LIBRARY) and not is_installed(file)


def is_own(file: str) -> bool:
    return file.endswith(".py") and not is_installed(file) and not is_standard(file)


def is_bare_package(module: object) -> bool:
    """Whether it only groups other modules, as an empty `__init__.py` does."""
    if type(module) is not type(sys) or "__path__" not in vars(module):
        return False
    return all(name.startswith("__") for name in list(vars(module)))


def without_probes(probed: CodeType) -> CodeType:
    """Finds a function's code in a plain compilation of its file."""
    pending = [compile(read(probed.co_filename), probed.co_filename, "exec", dont_inherit=True)]
    twins = []
    while pending:
        code = pending.pop()
        pending += [it for it in code.co_consts if type(it) is CodeType]
        if (code.co_name, code.co_firstlineno) == (probed.co_name, probed.co_firstlineno):
            twins.append(code)
    return twins[0] if len(twins) == 1 else probed
