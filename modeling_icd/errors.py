"""The error for mistakes that the user can fix."""


class InputError(ValueError):
    """A file, option, code or checkpoint is unusable. The message is one line and never quotes a note."""
