"""Lines of any recording into frames: a message, with its sender, time and line."""
