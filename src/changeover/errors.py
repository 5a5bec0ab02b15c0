"""Failures that are not our bug, and the exit status of each."""


class UserError(Exception):
    """Something the user can put right. The message is one line: the cause, then the next step."""

    exit_status = 1


class WrongCallError(UserError):
    """The command line names something that does not exist, or contradicts itself."""

    exit_status = 2


class OutOfQuotaError(UserError):
    """Every model in the chain is spent."""

    exit_status = 75  # EX_TEMPFAIL: worth trying again later
