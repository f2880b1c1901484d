"""What each operator means, in NumPy.

Every function has the name, parameters and defaults of its torch counterpart. A floating result
is float64. Invalid arguments raise `ValueError`, `TypeError` or `IndexError`.
"""

from inspect import isfunction as _isfunction

from .activation import *
from .attention import *
from .binary import *
from .class_loss import *
from .conv import *
from .ctc import *
from .distances import *
from .embedding_loss import *
from .fft import *
from .image import *
from .indexing import *
from .linalg import *
from .loss import *
from .masking import *
from .normalization import *
from .order import *
from .pooling import *
from .products import *
from .recurrent import *
from .reduction import *
from .resize import *
from .sampling import *
from .scan import *
from .searching import *
from .selection import *
from .shape import *
from .unary import *
from .unpooling import *
from .windows import *

__all__ = sorted(name for name, x in vars().items() if name[0] != "_" and _isfunction(x))
