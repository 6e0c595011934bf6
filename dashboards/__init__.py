"""The Panel application. `server.serve` is the way in."""
