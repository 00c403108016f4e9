"""C++ printers. They decide nothing: one op is one call."""
