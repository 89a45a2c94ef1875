"""What every part needs: text, problems, requests, paths, files, stored values, locks, processes and git."""
