"""Find the bad and the repeated images in a dataset: `pixsift.scan(folder)`."""

TYPE_CHECKING = False  # Importing `typing` would cost more than all the rest.
if TYPE_CHECKING:
    from pixsift.library.exploring import draw_map, search
    from pixsift.library.result import ScanResult
    from pixsift.library.scan import scan

__all__ = ["ScanResult", "draw_map", "scan", "search"]


def __getattr__(name: str) -> object:
    """NumPy and the rest are loaded only when they are first needed."""
    if name not in __all__:
        raise AttributeError(f"module 'pixsift' has no attribute {name!r}")
    from importlib import import_module

    module = "scan" if name in ("ScanResult", "scan") else "exploring"
    return getattr(import_module(f"pixsift.library.{module}"), name)
