"""The command's exit statuses."""

NOTHING_NEW, SOMETHING_NEW, COULD_NOT_RUN = 0, 1, 2
