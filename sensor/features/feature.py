"""The declaration of a feature, from which the record layout, the exports and the wording of reasons follow."""

from typing import Literal, NamedTuple


class Feature(NamedTuple):
    name: str
    type: Literal["count", "share", "bool", "category"]
    meaning: str
    phrase: str
    """How an alert says it: `{}` stands for the value, `{src}` and `{dest}` for the addresses."""
    categories: tuple[str, ...] = ()
    """A category is stored as its index in here."""

    def show(self, value: float) -> str:
        """The value as a person reads it."""
        if self.type == "category":
            return self.categories[int(value)]
        if self.type == "bool":
            return "yes" if value else "no"
        return f"{value:.0%}" if self.type == "share" else f"{value:,.0f}"

    def say(self, value: float, src: str = "the source", dest: str = "the target") -> str:
        """The value in a phrase."""
        if self.type == "bool" and not value:
            return f"{self.name.replace('_', ' ')}: no"
        return self.phrase.format(self.show(value), src=src, dest=dest)
