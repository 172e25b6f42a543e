"""The simulator is C++; this package holds the check that it notices broken rules."""
