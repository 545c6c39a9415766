"""Waits, at almost no cost, to see whether this Python becomes pytest or tox."""

from __future__ import annotations

import os
import sys

from _pawmark import variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Watcher:
    """A finder that finds nothing. It only learns which modules are being imported."""

    def __init__(self) -> None:
        self.injection = variables.Injection()
        self.environment = variables.watch()
        self.sought: set[str] = set()
        self.is_armed = False

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "tox" and name not in self.sought:
            sys.addaudithook(self.reinject)
        elif name.startswith("_pytest.") and not self.is_armed:
            self.arm(sys.modules.get("_pytest.config"))
        self.sought.add(name)

    def reinject(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Tox starts its commands with few variables, and ours are not among them."""
        if event == "subprocess.Popen" and isinstance(arguments[3], dict):
            self.injection.expose(arguments[3])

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
            # A fork or a wrapper may have hidden the injection since start-up.
            if os.environ.get(variables.SOCKET):
                from _pawmark import plugin

                plugin.join(config, self)
            return config

        module.get_config = get_config
        self.is_armed = True


def start() -> None:
    sys.meta_path.insert(0, Watcher())
