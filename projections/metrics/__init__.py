"""The rows of the tables: tokens, cost and time for sessions, turns, tool calls and days."""
