"""How each framework is called.

An adapter is a table that turns a call of the common signature into a native call. It imports no
framework. A runtime executes native calls, and is imported only inside a worker process.
"""
