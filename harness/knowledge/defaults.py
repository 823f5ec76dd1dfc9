"""Defaults that a release turned round. The same call takes another path from then on, which is no fix of the old."""

from msgspec import Struct


class NewDefault(Struct, frozen=True):
    release: str
    keyword: str
    old: bool


# By function, from its signature on each side of the release. `torch.load` asks `_default_to_weights_only`.
NEW_DEFAULTS = {
    "torch.load": NewDefault("2.6.0", "weights_only", old=False),
    "torch.export.export": NewDefault("2.8.0", "strict", old=True),
    "torch.onnx.export": NewDefault("2.9.0", "dynamo", old=False),
}
