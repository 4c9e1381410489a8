"""Finding and reading OpenClaw's transcripts. Nothing here writes."""
