"""Keeps OpenCV's thread pool out of forked workers, which would inherit its locks but not its threads."""

import os

import cv2


def guard_forks() -> None:
    """Stop the pool for each fork. The parent gets its threads back; the child works alone."""
    counts: list[int] = []

    def stop() -> None:
        counts.append(cv2.getNumThreads())
        cv2.setNumThreads(1)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=stop, after_in_parent=lambda: cv2.setNumThreads(counts.pop()))
