"""Problems with known answers, on which to try an inference method.

Example:
    >>> problem = load("xor")
    >>> problem.X_test[0], problem.reference[0].modes(0.05)[0].round()
    (array([0., 0.]), array([-1.,  1.]))
"""

from bnnmix.assess.problems.certifying import create
from bnnmix.assess.problems.scoring import score
from bnnmix.assess.problems.stored import VERSION, Problem, load, names

__all__ = ["VERSION", "Problem", "create", "load", "names", "score"]
