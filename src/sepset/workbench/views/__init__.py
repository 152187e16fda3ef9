"""What each view may ask of the server. The action `NAME.function` is found in the module `NAME`."""
