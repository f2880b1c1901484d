"""What the errors of torch.compile mean. Only a worker imports this."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from torch._dynamo import exc

from ..native import Unsupported

DATA_DEPENDENT = re.compile(r"(guard on|integer from) data-dependent expression")


class CompilerError(Exception):
    """The compiler failed on a graph. The text is the same for every graph with that cause."""


@contextmanager
def read_errors() -> Iterator[None]:
    try:
        yield
    except exc.Unsupported as error:
        raise untraceable(error) from None
    except exc.TorchDynamoException as error:
        if DATA_DEPENDENT.search(str(error)):
            raise Unsupported("no whole graph: it depends on the values of a tensor") from None
        if isinstance(error, exc.BackendCompilerFailed):
            raise CompilerError(cause_of(error.inner_exception)) from None
        raise


def untraceable(error: Exception) -> Exception:
    """Dynamo has one error for a call that raised as it was traced, and for one it cannot trace."""
    heading = str(error).strip().partition("\n")[0]
    if heading.startswith("Observed exception"):
        return RuntimeError(str(error).rpartition("Developer debug context:")[2].strip())
    return Unsupported(f"no whole graph: {heading}")


def cause_of(error: Exception) -> str:
    """Return one line, without the paths, commands and listings that differ for each graph."""
    if found := re.search(r"(?m)^\S+: error: (.*)", str(error)):
        return f"the generated C++ does not compile: {found[1]}"
    first = str(error).strip().partition("\n")[0]
    places = [frame.name for frame in traceback.extract_tb(error.__traceback__)]
    return f"{type(error).__name__} in {(places or ['Inductor'])[-1]}: {first}".removesuffix(": ")
