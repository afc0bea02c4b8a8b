"""A person at the controls, or watching."""
