"""Tests that drive the real program, build/stoa or $STOA_BINARY. From the top of the repository:

python3 -m unittest tests.integration.test_sql -k time_zones
"""
