"""Errors that must not hide the one that matters."""


def log_exception(message: str, *arguments: object) -> None:
    # It is slow to import, and seldom needed.
    import logging

    logging.getLogger("rigline").exception(message, *arguments)
