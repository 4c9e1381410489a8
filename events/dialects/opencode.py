"""opencode: `usage` counts a turn's last request alone. Only the agent's name tells."""

from .dialect import Dialect

DIALECT = Dialect(scopes={"opencode": "last request"}, harmless_loads={"opencode": True, "kilo": True})
