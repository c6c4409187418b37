"""The exception and the warning, which the compiled module raises."""


class _Message(Exception):
    """A message about the input. `str` shows it with its line, as a compiler does."""

    def __init__(
        self,
        rendered: str,
        message: str | None = None,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        help: str | None = None,
    ) -> None:
        super().__init__(rendered)
        self.message = rendered if message is None else message
        self.file = file
        self.line = line
        self.column = column
        self.help = help


class Error(_Message, ValueError):
    """Bad input.

    `message`, `file`, `line`, `column` and `help` are those of the first fault, and `None` where it has none.
    `others` has an `Error` for each further fault.
    """

    __module__ = "isaform"
    others: tuple["Error", ...] = ()

    def __str__(self) -> str:
        return "\n\n".join([super().__str__(), *map(str, self.others)])


class InputWarning(_Message, UserWarning):
    """Input that may not do what was meant. It has `message`, `file`, `line`, `column` and `help`."""

    __module__ = "isaform"


def join(errors: list[Error]) -> Error:
    """The first error, with the rest as its `others`."""
    first, *others = errors
    first.others = tuple(others)
    return first
