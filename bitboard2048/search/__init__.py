"""Compiled expectimax, and what its values mean.

The search itself is in `expectimax`. It is compiled with three interchangeable parts:

- an evaluator (`evaluator`), which values the afterstates at the ends of lines;
- an engine (`engines`), which lists the moves that can follow each new tile;
- a plan (`plans`), which decides how far each line is followed.

`frames` lists and sums the replies to one afterstate, and `last_ply` does so more quickly for the
built-in evaluation. Through `relay`, threads share the search of one board.

An evaluator may bring a `book` of moves, which overrules the search.

Agents use it through `searcher.Searcher`, and report an `analysis.Analysis`.

That search goes depth first. A function of an array or of a `Board` costs too much a call for that,
so it gets `level_searcher.LevelSearcher`, which uses the same engines to go level by level.
"""
