"""The control layer for coding agents that run unattended. Only the names in `__all__` are public."""

__version__ = "0.1.0"
__all__ = ["Decision", "Judge", "PolicyError", "sdk_hooks"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.api import Decision, Judge
    from handrail.policy import PolicyError
    from handrail.sdk import sdk_hooks


def __getattr__(name: str) -> object:
    """Imported on first use, since every hook process imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module({"sdk_hooks": ".sdk", "PolicyError": ".policy"}.get(name, ".api"), __name__), name)
