"""How each framework is called.

An adapter is a table that turns a call of the common signature into a native call, and back. It
imports no framework. A runtime executes native calls, and only a worker process imports it.
"""
