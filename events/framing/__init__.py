"""Turns the lines of any recording into frames. A frame is a message with its sender, time and line."""
