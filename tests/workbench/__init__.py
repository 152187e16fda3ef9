"""A package, so that the browser and the server can last for these tests and no longer."""
