"""The control layer for coding agents that run unattended. Only the names in `__all__` are public."""

__version__ = "0.1.0"
__all__ = [
    "BeforeCall",
    "Decision",
    "Finding",
    "Guard",
    "GuardSettings",
    "Judge",
    "PolicyError",
    "Trial",
    "Views",
    "sdk_hooks",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from handrail.api import Decision, Judge
    from handrail.model.events import BeforeCall
    from handrail.model.guard import Guard, Trial
    from handrail.model.settings import GuardSettings
    from handrail.model.verdicts import Finding, PolicyError
    from handrail.model.views import Views
    from handrail.sdk import sdk_hooks

# The light modules come first, since another package's guard is imported on the hook path.
_MODULES = ("model.events", "model.verdicts", "model.settings", "model.views", "model.guard", "api", "sdk")


def __getattr__(name: str) -> object:
    """Imported on first use, since every hook process imports this package."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(getattr(module, name) for module in modules if hasattr(module, name))
