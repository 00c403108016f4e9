"""The lowerings of tile ops to PTO, and the rewrites that bring `.pto` files to the same form."""
