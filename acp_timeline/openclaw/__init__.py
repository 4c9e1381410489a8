"""The I/O for recovering OpenClaw's files. Nothing here writes to OpenClaw's own data.

`source` opens OpenClaw's transcripts, and `recover` adds the files that they name to a timeline.
`coordinator` does that for a live conversation. `resolver` finds files on disk. `command` has the
command-line options, which use `saving` and `embedding`.
"""
