"""Tables as people save them. Outcome logs and edge lists are both read with this."""
