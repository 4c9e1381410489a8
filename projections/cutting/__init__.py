"""A small recording, cut from a long one."""
