"""Run the benchmarks, or only the named ones, and print their results as Markdown."""

import importlib
import os
import sys

# One thread for everybody, set before any library starts its pool.
os.environ |= dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
os.environ["TQDM_DISABLE"] = "1"

PARTS = ["fits", "search", "resampling", "tables", "scaling", "course", "widgets", "grading"]
PARTS += ["releases", "promise"]

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no benchmark {min(unknown)!r}. Choose from: {', '.join(PARTS)}.")
    for part in sys.argv[1:] or PARTS:
        print(f"\n## {part}\n", flush=True)
        importlib.import_module(f"benchmarks.{part}").run()
