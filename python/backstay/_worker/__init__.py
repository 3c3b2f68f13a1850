"""The part of `backstay run` that lives inside each worker.

It is loaded before the script, as `_backstay_worker`. So it imports nothing of the package above it, and
PyTorch only once the script has.
"""
