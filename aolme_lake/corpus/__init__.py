"""Which videos there are: names, copies, parts and sessions."""
