"""The recipe of the bundled `default` model. Start reading at steps.py.

A few words recur. A *place* is a point of a picture as a complex number, x + iy, and a *patch* is three of them: a
centre, a width and a height (see `mien.geometry.patches`). A *unit* is a FACS action unit, and its *grades* are three
probabilities: that it is at least slight, at least clear, and strong. An axis of length 2 is the subject's right side,
then the left. A target of NaN is unknown, and adds nothing to the loss.
"""
