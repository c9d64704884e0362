"""How good a clustering is, which of several to ship, and whether it changed."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING

from clusterreport.errors import ClusterReportError, InputError
from clusterreport.version import __version__

if _TYPE_CHECKING:
    from clusterreport import expr
    from clusterreport.api import Comparison, Evaluation, compare, evaluate, history, load, run
    from clusterreport.api.past import History

__all__ = [
    "ClusterReportError",
    "Comparison",
    "Evaluation",
    "History",
    "InputError",
    "__version__",
    "compare",
    "evaluate",
    "expr",
    "history",
    "load",
    "run",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that `clusterreport --help` needn't wait for Polars."""
    if name == "expr":
        return _import_module(f"{__name__}.expr")
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(_import_module(f"{__name__}.api{'.past' * (name == 'History')}"), name)


def __dir__() -> list[str]:
    return __all__
