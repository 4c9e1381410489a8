"""Everything about OpenClaw's files that does I/O. Nothing here writes to OpenClaw's store.

`source` opens a store and `recover` applies it to a timeline. `coordinator` does that for a live
conversation. `resolver` finds files on disk. `command` has the command-line options, which use `saving` and
`embedding`.
"""
