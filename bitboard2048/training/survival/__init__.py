"""Teaching the survival network its risk."""
