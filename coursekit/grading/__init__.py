"""Master notebooks: student copies, checks in the notebook, and grading a class."""
