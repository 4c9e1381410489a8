"""The document: the state as typed, plain data. Every output is built from it, so display rules are here."""
