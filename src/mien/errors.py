"""The errors that a user can put right. Each message is one line that names the file and the cause."""


class MienError(Exception):
    """Something wrong with what mien was given, as opposed to a fault in mien."""


class InputError(MienError):
    """An image or video that is unreadable, damaged or cut short."""


class ModelError(MienError):
    """A model file that cannot be used."""


class DataError(MienError):
    """A labels table, database or results table that cannot be used."""


class OutputError(MienError):
    """A file that cannot be written, as on a full disk."""


class UsageError(MienError, ValueError):
    """Options that are wrong, or that do not go together."""
