"""Settings that the kernels of the notebook tests inherit."""

import os

# Whether a progress bar appears depends on the machine's speed, so it must not be an output.
os.environ["TQDM_DISABLE"] = "1"
# The tests run side by side, and their matrices are small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
