"""The document in other tools' formats, and the table of all formats."""
