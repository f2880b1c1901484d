"""Refusing what cannot be traced, with the line of the user's code that asked for it."""

REWRITE = "Write it with operators that `opdiff list` shows."
NOT_IN_CATALOGUE = f"the catalogue has no such operator. {REWRITE}"
BARE_KERNEL = (
    "a kernel cannot be followed without the Paddle function that calls it. Call that function by "
    "its name, as in `F.relu(x)`, and not through a reference that was kept earlier."
)
RANDOM = (
    "it draws random numbers, so the function has no single right result. "
    "Pass the random values in as an argument."
)
DROPOUT = "its dropout is on. Call eval() on the module, or set the probability to 0."
LEAVES = f"what is done with the tensor's memory cannot be followed. {REWRITE}"
OWN_BACKWARD = (
    "its backward pass is not the gradient of the calls that can be traced. "
    "Use the plain formula as the reference."
)
AUTOGRAD = "it runs autograd. Return the result, and opdiff derives its gradients."
UNSEEN = (
    "it uses a tensor that was made by code which cannot be followed, such as a compiled "
    "extension or another thread. Pass that tensor in as an argument."
)


class Untraceable(Exception):
    """A function makes a call that no program can express. The message names it and its line."""

    @staticmethod
    def at(call: str, source: str, reason: str) -> "Untraceable":
        return Untraceable(f"cannot trace {call}{f' ({source})' * bool(source)}: {reason}")
