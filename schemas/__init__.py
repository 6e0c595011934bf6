"""The tables, views and questions of a lake."""
