"""The commands, each a thin shell over the library."""

import atexit
import gc

# Classes and IR are mostly long-lived, so frequent collections would only walk them again and
# again, from the first import on. So would the one with which Python ends.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
