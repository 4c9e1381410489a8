"""The engine behind `acp-timeline laws` and `examine`. It sees a reducer only through its outlines."""
