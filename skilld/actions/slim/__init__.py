"""One module for each `skilld slim` command. The user starts each stage, and none starts the next."""
