"""The code that talks to other processes, for `record`, `play`, `pull` and `laws`."""
