"""Joins the events of several files into one history."""
