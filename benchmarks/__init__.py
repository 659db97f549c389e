"""Times Stoa beside its peers: `make bench`."""
