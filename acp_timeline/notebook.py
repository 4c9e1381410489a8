"""Importing this lets a state, a session and a turn draw themselves in a notebook.

The reducer knows nothing of the views, so the method is given to its classes from here.
"""

from acp_timeline.reducer import Session, State, Turn


def _repr_html_(self: State | Session | Turn) -> str:
    from acp_timeline.projections.views.notebook import draw  # Only a drawing pays for loading the views.

    return draw(self)


for _class in (State, Session, Turn):
    _class._repr_html_ = _repr_html_  # type: ignore[union-attr]
