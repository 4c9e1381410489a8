"""The timeline as a projection, so that `fold` can compute it beside your own."""

from acp_timeline.framework import Projection
from acp_timeline.reducer import State, reduce

TIMELINE = Projection(State(), reduce)
