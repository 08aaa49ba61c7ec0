"""The hub as a process: its local channel, and how long it lives."""
