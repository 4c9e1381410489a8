"""Compares two timelines turn by turn, for `acp-timeline diff`."""
