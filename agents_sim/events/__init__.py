"""Event structures, whose configurations are runs of a protocol. Nothing here knows of trust."""
