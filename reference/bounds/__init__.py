"""What a correct kernel may return, forward and backward, in a given arithmetic.

An operator's bound, `<op>(p, **args)`, returns an `Expected`. `<op>_gradient(p, upstream, **args)`
returns one for each differentiable argument: the vector-Jacobian product with its own bound. Both
build on `rules` for sums of exact data, or on `balls` and `ball_rules` for longer formulas.
"""
