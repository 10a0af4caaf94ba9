"""The output of `fit`."""

from dataclasses import dataclass

from bnnmix.files.loading import read_state
from bnnmix.runtime.outputs import OutputFile
from bnnmix.tables.names import matches
from bnnmix.tables.origin import listed


@dataclass(frozen=True)
class ModelFile(OutputFile):
    """A model needs no receipt: it has its own checksum, and names its targets."""

    targets: tuple[str, ...] = ()

    def objection(self) -> str | None:
        try:
            theirs = read_state(self.path)["target_names"]
        except (ValueError, KeyError):
            return "it is not a whole model of a table"
        if len(theirs) == len(self.targets) and all(matches(n, theirs) for n in self.targets):
            return None
        return f"it is a model of {listed(theirs)}, not of {listed(self.targets)}"
