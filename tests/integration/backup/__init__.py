"""The change feed: backups, restores, exports, mirrors and stock replicas."""
