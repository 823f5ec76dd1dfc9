"""Notes which random numbers a script draws, so that another random stream can be told from another result."""

import atexit
import functools
import hashlib
from typing import Any, Callable

FUNCTIONS = ("rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like")
METHODS = ("uniform_", "normal_", "random_")  # modules take their first weights from these
COMPARED = 1000  # numbers at each end of a tensor


class Draws:
    """`tell` gets a digest at exit, but only if every draw from torch's generator was seen."""

    def __init__(self, torch: Any, tell: Callable[[str], None]) -> None:
        self.torch, self.tell = torch, tell
        self.digest = hashlib.sha256()
        self.complete = True
        self.state = torch.get_rng_state()

    def watch(self) -> None:
        for owner, names in (self.torch, FUNCTIONS), (self.torch.Tensor, METHODS):
            for name in names:
                setattr(owner, name, self.noting(getattr(owner, name)))
        atexit.register(self.finish)

    def noting(self, real: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(real)
        def draw(*arguments: Any, **named: Any) -> Any:
            self.check()
            drawn = real(*arguments, **named)
            numbers = drawn.detach().reshape(-1)
            self.digest.update(repr([numbers[:COMPARED].tolist(), numbers[-COMPARED:].tolist()]).encode())
            self.state = self.torch.get_rng_state()
            return drawn

        return draw

    def check(self) -> None:
        """If the generator has moved and was not just seeded, something else drew from it, such as dropout."""
        torch, state = self.torch, self.torch.get_rng_state()
        if not torch.equal(state, self.state):
            torch.default_generator.manual_seed(torch.initial_seed())
            self.complete &= torch.equal(state, torch.get_rng_state())
            torch.set_rng_state(state)

    def finish(self) -> None:
        self.check()
        if self.complete:
            self.tell(self.digest.hexdigest())
