"""One history over restarts and reloads: what was seen stands, and a replay adds only what it alone knows.

`replays` folds a replay apart from the timeline. When it is over, `matching` finds the turns that it repeats,
`completing` finishes any of those that was cut off, and `merging` puts the others in their places.
"""
