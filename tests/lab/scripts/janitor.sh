#!/bin/bash
# Usage: janitor.sh FOLDER CGROUP...
# Removes them all once standard input closes.
folder=$1
shift
read -r _

# After an interruption the machines are still dying, so try for a while.
for _ in {1..300}; do
	busy=
	for group in "$@"; do
		[ ! -d "$group" ] || find "$group" -depth -type d -delete || busy=yes
	done
	if [ -z "$busy" ] && rm -rf --one-file-system "$folder"; then
		exit 0
	fi
	sleep 0.1
done
exit 1
