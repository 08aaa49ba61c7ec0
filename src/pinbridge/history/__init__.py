"""Every sample once, at the right time, with the calls and events around it."""

from pinbridge.history.service import History

__all__ = ["History"]
