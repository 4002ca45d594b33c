"""One module for each kind of work. The benchmark finds them here by itself.

Each has a docstring, WORKLOADS (those it runs on by default) and `races(data)`, which yields
what to time.
"""
