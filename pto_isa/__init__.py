"""The machine, with no IR in it: element types, memories, pipes, chips and fractal layouts."""
