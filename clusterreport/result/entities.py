"""What an evaluation holds of a truth that is a sample of whole entities."""

from clusterreport.result.base import Model


class Entity(Model):
    """A sampled entity, whose `size` rows lie in so many `clusters`, and most in `cluster`.

    Those clusters hold `foreign` rows too. Of its own, the `strayed` are outside that one.
    """

    label: str
    size: int
    cluster: str
    clusters: int
    foreign: int
    strayed: int


class Entities(Model):
    """Of the entities `scored`, those that are `right` are neither `merged` nor `split`."""

    scored: int
    right: int
    merged: int
    split: int
    worst_merged: tuple[Entity, ...]
    worst_split: tuple[Entity, ...]


class EntityChange(Model):
    """The entities that are right only in the clustering `after`, or only in that `before`."""

    before: str
    after: str
    fixed: int
    broken: int
