"""The library commands. Each works out a proposal, which is shown, agreed to, and carried out whole."""
