"""Simulate and reconstruct acoustic scans of objects hidden round a corner."""
