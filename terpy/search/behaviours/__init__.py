"""Programs that all fit, and that behave differently."""
