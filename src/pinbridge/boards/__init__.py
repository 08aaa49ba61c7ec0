"""A board through all its connections, and the one gate that every call to it passes."""
