"""How two timelines differ."""
