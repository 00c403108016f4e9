"""The `tile` and `ascendc` dialects, the interfaces that they implement, and reading them."""
