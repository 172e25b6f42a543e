"""The tests that take too long for CI: `./run soak --help`."""
