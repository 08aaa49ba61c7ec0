"""The light end of the local channel: the stdio relay and the Python API."""
