#!/bin/sh
# The container has a cgroup namespace of its own, so this opens only its own groups.
set -e
for group in $(findmnt --list --noheadings --types cgroup,cgroup2 --output TARGET); do
  mount -o remount,bind,rw "$group"
done
mount --make-rshared /
exec env container=docker /lib/systemd/systemd --unit=multi-user.target
