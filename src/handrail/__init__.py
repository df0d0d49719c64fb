"""The control layer for coding agents that run unattended."""

__version__ = "0.1.0"
