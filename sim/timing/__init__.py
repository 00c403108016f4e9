"""The timing model. It runs a lowered kernel's control flow alone, with no values."""
