"""The document: state as the typed, plain data that every output is drawn from. Display rules live here."""
