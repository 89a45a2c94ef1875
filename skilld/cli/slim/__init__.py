"""One module for each stage of `skilld slim`."""
