"""The workbench: a local server and the page that it serves."""
