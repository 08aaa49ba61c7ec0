"""The `pinbridge` command."""
