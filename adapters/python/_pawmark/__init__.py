"""Pawmark's adapter for pytest. `docs/protocol.md` specifies what it sends."""
