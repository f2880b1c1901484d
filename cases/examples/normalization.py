from . import Example

EXAMPLES: list[Example] = []
