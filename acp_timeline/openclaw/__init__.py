"""The I/O of recovering OpenClaw's files: its stores, the disk, and live reads. Nothing here writes."""
