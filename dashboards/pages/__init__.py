"""A module for each page. Its `build` is called once for each visit."""
