"""What `--follow` prints as a timeline grows."""
