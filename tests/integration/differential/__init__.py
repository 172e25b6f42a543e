"""Sends the same generated commands to Picket and to Redis or Valkey, and compares what happens."""
