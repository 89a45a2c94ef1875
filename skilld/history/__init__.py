"""The history: every recorded version of every skill.

`database.History` is the store, and `recorder.Recorder` fills it from the roots.
"""
