"""OpenClaw's settings and jobs. `needs` and `jobs` only read the checkout; the others run its CLI."""
