"""Readers and writers for other tools' files. `recognise.read_file` is the way in."""
