"""Guessing a formula in a size from exact values. Nothing here is a proof."""
