"""The learned evaluations of afterstates, which the search calls at its leaves.

`survival` is the network of `expert` on 4x4, and `ntuple` has the networks that users train. The
other modules are small built-in evaluations, whose weights come with the package.
"""
