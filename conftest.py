"""Settings that the kernels of the notebook tests inherit."""

import os

# Whether a progress bar appears depends on the machine's speed, so it must not be an output.
os.environ["TQDM_DISABLE"] = "1"
