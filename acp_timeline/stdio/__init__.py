"""What talks to another process: the recorder and the player."""
