"""Frames into events, with cattrs."""
