"""What a failed check tells the student."""


class Mistake(AssertionError):
    """A failed check whose message is written for the student, and gives no answer away."""

    def __init__(self, message: str, recognised: bool = True, doubt: str = "") -> None:
        super().__init__(message)
        self.recognised, self.doubt = recognised, doubt


WRONG = "The result is not the expected one."
