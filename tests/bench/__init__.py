"""Picket beside Redis 8.8 and Valkey 9.1, in one run on one machine: `./run bench --help`."""
