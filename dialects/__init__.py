"""The `tile`, `ascendc` and `pto` dialects, their interfaces, and reading them."""
