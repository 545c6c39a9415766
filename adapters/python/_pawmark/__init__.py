"""Pawmark's adapters for pytest and for services. `docs/protocol.md` specifies the first."""

import _imp
import sys

_importing = sys.modules["_frozen_importlib_external"]


class _Loader(_importing.SourceFileLoader):  # type: ignore[name-defined,misc]
    """Loads the adapter as code without a file, which coverage tools leave out of their reports."""

    def exec_module(self, module: object) -> None:
        code = self.get_code(self.name)
        vars(_imp)["_fix_co_filename"](code, f"<{self.name}>")
        del vars(module)["__file__"]
        exec(code, vars(module))


_Loader.exec_module.__code__ = _Loader.exec_module.__code__.replace(co_filename="<_pawmark>")
sys.path_importer_cache[__path__[0]] = _importing.FileFinder(__path__[0], (_Loader, [".py"]))
del __file__
