"""Decodes frames into events, using cattrs."""
