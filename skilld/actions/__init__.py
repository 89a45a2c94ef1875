"""One module for each thing that a user does. The commands and the pages change state only through these."""
