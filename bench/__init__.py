"""Benchmarks of Paddock against its floor and its peers."""
