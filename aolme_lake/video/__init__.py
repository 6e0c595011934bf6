"""Probing and decoding video files."""
