"""What turns and calls took: tokens, cost and time, as rows."""
