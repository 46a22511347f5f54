"""Putting off imports, so that a program pays only for those that it uses."""

import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def names_from(homes: Mapping[str, str], module: str) -> Callable[[str], Any]:
    """A `__getattr__` for `module`, which imports each name from its home on first use."""

    def get(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return get


def when_imported(name: str, action: Callable[[ModuleType], None]) -> None:
    """Call `action` on that module: now if it has been imported, or else as soon as it is."""
    if name in sys.modules:
        action(importlib.import_module(name))  # This waits for a thread that is still importing it.
    else:
        sys.meta_path.insert(0, _Watch(name, action))


class _Watch:
    """Lets the other finders find the module, and adds the action to their loader."""

    def __init__(self, name: str, action: Callable[[ModuleType], None]) -> None:
        self._name, self._action, self._is_asking = name, action, False

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:  # noqa: ARG002
        if name != self._name or self._is_asking:
            return None
        self._is_asking = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking = False
        if spec and spec.loader:
            spec.loader = _Then(spec.loader, self._action)  # type: ignore[assignment]
        return spec


class _Then:
    """Stands in for a loader until the module runs."""

    def __init__(self, loader: Any, action: Callable[[ModuleType], None]) -> None:
        self._loader, self._action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        self._action(module)
