"""What runs in the browser, or is sent to it as it stands."""
