"""Tests that take long or need ClickHouse: `make torture` runs them."""
