"""The one way in which a value reaches a layer above its own.

Users call `print(tree)` and `tree.leaves()`, so values need methods that give words and tables. Each such method is
one line that names its function here. The module loads on that call, and no import runs upward.
"""

import importlib
from typing import Any


def deferred(module: str) -> Any:
    """A module of this package, such as "present.text"."""
    return importlib.import_module(f"secateur.{module}")
