"""Runs the libFuzzer targets: `./run fuzz`."""
