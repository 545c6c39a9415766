"""Waits, at almost no cost, to see whether this Python becomes pytest or tox."""

from __future__ import annotations

import os
import sys

from _pawmark import variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Watcher:
    """A finder that only learns which modules are being imported."""

    def __init__(self) -> None:
        self.injection = variables.Injection()
        self.environment = variables.watch()
        self.sought: set[str] = set()
        self.searched: set[str] = set()

    def find_spec(self, name: str, path: object = None, target: object = None) -> Any:
        is_first = name not in self.sought
        self.sought.add(name)
        self.searched.update(map(str, sys.path))
        if is_first and name == "tox":
            sys.addaudithook(self.reinject)
        elif is_first and name == "_pytest.config":
            return self.after_loading(name, path, self.arm)
        elif is_first and name == "unittest.result":
            return self.after_loading(name, path, self.hide_from_unittest)
        return None

    def after_loading(self, name: str, path: object, then: Callable[[Any], None]) -> Any:
        spec = sys.modules["_frozen_importlib"]._find_spec(name, path)
        loader = getattr(spec, "loader", None)

        def exec_module(module: Any) -> None:
            del vars(loader)["exec_module"]
            module.__loader__.exec_module(module)
            then(module)

        if hasattr(loader, "exec_module") and not isinstance(loader, type):
            vars(loader)["exec_module"] = exec_module
        return spec

    def reinject(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Tox starts its commands with few variables, and ours are not among them."""
        if event == "subprocess.Popen" and isinstance(arguments[3], dict):
            self.injection.expose(arguments[3])

    def hide_from_unittest(self, module: Any) -> None:
        """A pytest that a unittest case starts is part of that case."""
        module.TestResult.startTestRun = lambda _: self.injection.hide(os.environ)

    def arm(self, module: Any) -> None:
        """Joins the first pytest session of this process. Later ones are part of it."""
        original = getattr(module, "get_config", None)
        if original is None:
            return

        def get_config(*arguments: Any, **options: Any) -> Any:
            module.get_config = original
            config = original(*arguments, **options)
            if self in sys.meta_path:
                sys.meta_path.remove(self)
            # Another runner may have hidden the injection since start-up.
            if os.environ.get(variables.SOCKET):
                from _pawmark import plugin

                plugin.join(config, self)
            return config

        module.get_config = get_config


def start() -> None:
    sys.meta_path.insert(0, Watcher())
