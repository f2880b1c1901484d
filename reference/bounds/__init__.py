"""What a correct kernel may return, forward and backward, in a given arithmetic.

Each operator has two functions in its family's module. `<op>(p, **args)` gives an `Expected`.
`<op>_gradient(p, upstream, **args)` gives one for each differentiable argument: the analytic
vector-Jacobian product with its own bound. They build on the few shared rules in `rules`.
"""
