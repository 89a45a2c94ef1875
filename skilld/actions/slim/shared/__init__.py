"""The parts that several of the slimming commands use."""
