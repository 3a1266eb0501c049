"""Examples, specs, pools and tables."""
