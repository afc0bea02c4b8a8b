"""One per-agent environment interface, and the adapters behind it."""
