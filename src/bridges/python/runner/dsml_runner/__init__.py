"""The Python side of `python = "mine.py"`."""
