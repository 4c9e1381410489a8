"""The immutable containers that state is built of, and how to copy and compare them."""
