"""The errors that users are meant to see."""


class InputError(Exception):
    """Bad input. The message is one line that names the file, the cause and the remedy."""

    def __init__(self, subject: object, cause: str, remedy: str) -> None:
        super().__init__(subject, cause, remedy)

    def __str__(self) -> str:
        subject, cause, remedy = self.args
        return " ".join(f"{subject}: {cause.rstrip('.')}. {remedy.rstrip('.')}.".splitlines())


class FailureError(Exception):
    """The input was good, but the work did not succeed. The message is one line."""


class CommandError(Exception):
    """Why a device does not carry out a command. The message goes into its reply."""
