"""SyGuS problems over bit-vectors and Booleans, read as tasks, and the standard's response."""
