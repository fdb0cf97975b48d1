"""How a client program hands over its results: an array and a line of JSON for each piece of work.

Each program takes a folder for the arrays, and then how many turns to time after the first.
"""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

FOLDER, LATER_TURNS = Path(sys.argv[1]), int(sys.argv[2])


def peak_bytes() -> int:
    """The most memory that this process, or any that it has waited for, had resident."""
    peak = max(resource.getrusage(whose).ru_maxrss for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak if sys.platform == "darwin" else 1024 * peak


def save(name: str, device: str, result: NDArray[Any], milliseconds: Sequence[float], peak: int | None) -> None:
    """Hands over a result, the time of each turn and the peak memory. The first turn compiles shaders."""
    np.save(FOLDER / f"{name}.npy", result)
    first, *later = milliseconds
    times = {"first_ms": first, "median_ms": statistics.median(later) if later else None}
    print(json.dumps({"name": name, "device": device, "peak_bytes": peak} | times), flush=True)


def timed(name: str, device: str, work: Callable[[], NDArray[Any]]) -> None:
    """Times each turn of `work`, and hands over the result of the first."""
    results, milliseconds = [], []
    for _ in range(LATER_TURNS + 1):
        start = time.perf_counter()
        results.append(work())
        milliseconds.append(1000 * (time.perf_counter() - start))
    save(name, device, results[0], milliseconds, peak_bytes())
