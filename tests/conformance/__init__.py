"""Rushlight's operators against PyTorch's. `python -m conformance --help` says how to run it."""
