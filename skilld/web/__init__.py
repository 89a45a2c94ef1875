"""The server and the static files that the library page and slimming's review page share."""
