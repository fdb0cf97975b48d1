"""Runs pygfx on the Vulkan driver, and on the machine's own Vulkan device as a reference.

The driver's pictures must agree with the reference's, and have the same bytes however it is run.

Usage: check.py ISOGFX OUT_FOLDER
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

PROGRAM = Path(__file__).with_name("pygfx_scenes.py")
# An H200 and lavapipe differ by more than 8/255 on up to 1.6% of a picture's pixels.
PIXEL_MARGIN, PIXEL_OUTLIERS = 8, 0.02

Pictures = dict[str, NDArray[np.uint8]]


def draw(folder: Path, launcher: Sequence[str], variables: Mapping[str, str]) -> Pictures:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    command = [*launcher, sys.executable, "-B", str(PROGRAM), str(folder), "0"]
    subprocess.run(command, env={**os.environ, **variables}, stdout=subprocess.DEVNULL, check=True)
    pictures = {file.stem: np.load(file) for file in sorted(folder.glob("*.npy"))}
    for name, picture in pictures.items():
        Image.fromarray(picture).save(folder / f"{name}.png")
    return pictures


def without_loader(folder: Path) -> dict[str, str]:
    """Variables that hide the system's Vulkan loader, behind a file that does not load."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "libvulkan.so.1").write_text("not a library")
    return {"LD_LIBRARY_PATH": str(folder.resolve())}


def faults(isogfx: str, out: Path) -> Iterator[str]:
    launcher = [isogfx, "exec", "--"]
    reference = draw(out / "reference", [], {"WGPU_BACKEND_TYPE": "Vulkan"})
    ours = draw(out / "2-threads", launcher, {"ISOGFX_THREADS": "2"})
    if not reference:
        yield "the program drew nothing"
    for name, expected in reference.items():
        share = (np.abs(ours[name].astype(int) - expected).max(axis=-1) > PIXEL_MARGIN).mean()
        print(f"{name}: {share:.2%} of the pixels differ from the reference", flush=True)
        if share > PIXEL_OUTLIERS:
            yield f"{name} differs from the reference"

    variants = {
        "1-thread-no-loader": {"ISOGFX_THREADS": "1"} | without_loader(out / "libraries"),
        "7-threads": {"ISOGFX_THREADS": "7"},
        "scalar": {"ISOGFX_SIMD": "scalar"},
    }
    for variant, variables in variants.items():
        again = draw(out / variant, launcher, variables)
        yield from (f"{name} changes with {variant}" for name in ours if not np.array_equal(ours[name], again[name]))


def main() -> int:
    if len(sys.argv) != 3:
        print(__doc__, file=sys.stderr)
        return 2
    found = list(faults(sys.argv[1], Path(sys.argv[2])))
    print("\n".join(found) or "the pictures agree with the reference, and never change", f"(see {sys.argv[2]})")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
