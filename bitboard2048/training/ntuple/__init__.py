"""Teaching an n-tuple network the score still to come."""
