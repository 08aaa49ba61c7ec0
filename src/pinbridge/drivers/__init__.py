"""A protocol on a link: handshake, calls and events."""
