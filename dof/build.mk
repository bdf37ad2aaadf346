# These tests make allocations fail.
