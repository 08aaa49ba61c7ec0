"""Boards on other machines: the messages that cross a broker, and a hub's end of them."""
