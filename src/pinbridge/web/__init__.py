"""The hub over HTTP: MCP for agents, and the dashboard for the person who supervises."""
