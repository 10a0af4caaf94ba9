"""Typing and encoding in one step, as a fit does them."""

from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.encoding import Encoder


def encoder_for(X, ignore=(), categorical=(), owner="Encoder", y=None):
    notes = []
    encoder = Encoder.fit(*Columns.learn(X, ignore, categorical, owner, y, notes), notes)[0]
    return Encoding(encoder, notes)


class Encoding:
    def __init__(self, encoder, notes=()):
        vars(self).update(vars(encoder.columns), encoder=encoder, notes=notes)
        self.inputs, self.names, self.continuous = encoder.inputs, encoder.names, encoder.continuous

    def transform(self, X):
        return self.encoder.matrix(self.encoder.read(X))

    def frame(self, X):
        return self.encoder.columns.typed(X, [])

    def unfamiliar(self, X):
        return self.encoder.unfamiliar(self.frame(X))
