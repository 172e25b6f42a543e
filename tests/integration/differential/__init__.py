"""Sends the same generated commands to Picket and to Redis 7.2, and compares what happens."""
