"""One history across restarts, reloads and forks. A *reload* is an agent resending a session's turns.

Existing turns stay as they are, and a reload adds only what is new:

1. `reloads` folds the resent turns into a scratch state. `phases` says when that begins and ends.
2. `lookup` finds the existing turns that are worth comparing.
3. `evidence` judges whether two turns are the same, and `matching` pairs the two sequences.
4. `merging` adds the new turns, `completing` finishes cut-off ones, and `inheriting` marks a fork's copies.
"""
