"""N-tuple networks: their patterns, their weights, and the file that holds them."""
