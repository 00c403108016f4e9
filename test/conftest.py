import gc


def pytest_collection_finish():
    """IR is full of cycles, and at its default pace the collector keeps walking the test items."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(200_000, 5, 5)
