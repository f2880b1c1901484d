"""Files of calls, read as the command reads them."""

from opdiff.cases import catalogue
from opdiff.engine.calls.order import orders_of
from opdiff.engine.files.casefiles import read_files
from opdiff.engine.selection import Selection


def read(path, content=None, limit=2**31):
    """The calls that can be run; and the sheet, which has the rest."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    _, sheet = read_files([path], catalogue.load)
    return orders_of(sheet, catalogue.load, Selection(), False, limit), sheet


def reasons(sheet):
    return {number: part.reason for part in sheet.left_out for number in part.lines}


def tensor(*shape, dtype="float32"):
    return f'Tensor({list(shape)},"{dtype}")'


def index(*shape):
    return tensor(*shape, dtype="int64")
