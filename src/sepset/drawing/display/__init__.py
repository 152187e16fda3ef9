"""What notebooks and `print` show. It is always brief and quick, however large the object."""
