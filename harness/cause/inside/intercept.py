"""Tells a listener of each call of one of torch's operators from Python, and of its backward.

It wraps the functions themselves. That works alike on every release, and unlike a dispatch mode or a function mode it
doesn't turn off the fast paths in which many bugs live.
"""

import contextlib
import functools
import os
import re
import sys
import threading
import types
from typing import Any, Callable, Dict, Iterator, List, Optional, Tuple

MOST_CALLS = 20000
MOST_NODES = 200  # of autograd's graph, for one call
NAMESPACES = (
    *("torch", "torch.nn.functional", "torch.linalg", "torch.fft", "torch.special", "torch.sparse"),
    *("torch._C._nn", "torch._VF", "torch.nn._VF"),
)
# What computes nothing, or leaves its result undefined.
IGNORED = re.compile(
    r"_?(is|has|get)_.*|.*torch_function.*|.*empty.*|new|resize.*|set_|size|stride|n?dim(ension)?|numel|nelement|item|"
    r"tolist|numpy|type|.*storage.*|element_size|data_ptr|.*requires_grad.*|retain_grad|_make_.*|as_subclass|_?nnz"
)
SYMBOLS = re.compile(
    r"__([ir]?(add|sub|mul|(true|floor)?div|mod|pow|matmul|and|x?or|[lr]shift)|eq|ne|[lg][te]|neg|invert|[gs]etitem)__"
)
COMPILED = (types.BuiltinFunctionType, type(str.upper), type(str.__add__))


class Call:
    def __init__(self, number: int, name: str, compiled: bool, arguments: Tuple[Any, ...], named: Dict[str, Any]):
        self.number, self.name, self.compiled = number, name, compiled
        self.arguments, self.named = arguments, named


class Interceptor:
    """The listener has `begin(call)`, `end(call, result)`, `fail(call, error)`, `begin_backward(number, gradient)`
    and `end_backward(number, gradients)`. Its own use of torch is not reported, and its errors are dropped."""

    def __init__(self, torch: Any, listener: Any) -> None:
        self.torch, self.listener = torch, listener
        self.count, self.process, self.busy = 0, os.getpid(), threading.local()
        self.is_tracing = getattr(torch._C, "_get_tracing_state", lambda: None)

    def install(self) -> None:
        operators = self.torch._C._VariableFunctions
        for path in NAMESPACES:
            module = sys.modules.get(path) or (self.torch._C._nn if path == "torch._C._nn" else None)
            for name in dir(operators if path.endswith("_VF") else module) if module else ():
                value = vars(module).get(name) or getattr(operators, name, None)
                if isinstance(value, COMPILED):
                    wanted = path != "torch" or hasattr(operators, name) or name == "asarray"
                else:
                    home = getattr(value, "__module__", "") if isinstance(value, types.FunctionType) else ""
                    wanted = name[0] != "_" and home in ("torch.functional", "torch._jit_internal", *NAMESPACES[1:])
                if wanted and not name.startswith("__") and not IGNORED.fullmatch(name):
                    setattr(module, name, self.wrapped(value, f"{path}.{name}"))
        self.install_methods()

    def install_methods(self) -> None:
        tensor = self.torch.Tensor
        for name in dir(tensor):
            value = getattr(tensor, name, None)
            is_operator = isinstance(value, COMPILED) and not name.startswith("__") and not IGNORED.fullmatch(name)
            if is_operator or SYMBOLS.fullmatch(name):
                setattr(tensor, name, self.wrapped(value, "torch.Tensor." + name))
        for name in "OpOverload", "OpOverloadPacket":
            holder = getattr(sys.modules.get("torch._ops"), name, None)
            if holder:
                holder.__call__ = self.wrapped(holder.__call__, None)

    def wrapped(self, function: Any, name: Optional[str]) -> Callable[..., Any]:
        """Without a name, it is a method of one of `torch.ops`."""

        @functools.wraps(function)
        def wrapper(*arguments: Any, **named: Any) -> Any:
            if vars(self.busy) or self.count >= MOST_CALLS or os.getpid() != self.process or self.is_tracing():
                return function(*arguments, **named)
            self.count += 1
            if name:
                call = Call(self.count, name, isinstance(function, COMPILED), arguments, named)
            else:
                call = Call(self.count, f"torch.ops.{arguments[0]}", True, arguments[1:], named)
            sources: List[Any] = []
            with self.listening():
                self.listener.begin(call)
                inputs = tensors_in(self.torch, [call.arguments, sorted(named.items())])
                sources = [tensor.grad_fn or tensor for tensor in inputs if tensor.requires_grad]
            try:
                result = function(*arguments, **named)
            except Exception as error:
                with self.listening():
                    self.listener.fail(call, error)
                raise
            with self.listening():
                self.listener.end(call, arguments[0] if name == "torch.Tensor.__setitem__" else result)
                if sources:
                    self.watch_backward(call.number, sources, result)
            return result

        return wrapper

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        self.busy.now = True
        try:
            with contextlib.suppress(Exception):
                yield
        finally:
            vars(self.busy).clear()

    def watch_backward(self, number: int, sources: List[Any], result: Any) -> None:
        """A call may add several nodes to the graph. Its gradients are what flows out of them, towards its inputs."""
        output = next(tensor for tensor in tensors_in(self.torch, result) if tensor.grad_fn)
        exits = exits_of(output.grad_fn, sources)
        gradients: List[Any] = [None] * len(sources)
        waiting = set(range(len(exits)))

        def begin(gradient: Any) -> None:
            with self.listening():
                self.listener.begin_backward(number, gradient)

        def leave(which: int, edges: List[Tuple[int, int]], flowing: Any, _: Any) -> None:
            with self.listening():
                for edge, source in edges if which in waiting else ():
                    if flowing[edge] is not None:
                        earlier = gradients[source]
                        gradients[source] = flowing[edge].clone() if earlier is None else earlier + flowing[edge]
                waiting.remove(which)
                if not waiting:
                    self.listener.end_backward(number, gradients)
                    del gradients[:]

        if exits:
            begin.__torch_unserializable__ = True  # type: ignore[attr-defined]
            output.register_hook(begin)
        for which, (node, edges) in enumerate(exits):
            node.register_hook(functools.partial(leave, which, edges))


def exits_of(last: Any, sources: List[Any]) -> List[Tuple[Any, List[Tuple[int, int]]]]:
    """The nodes between `last` and the sources that lead straight to one, each with those edges and their sources."""

    def source_of(node: Any) -> Optional[int]:
        leaf = getattr(node, "variable", None)
        return next((index for index, source in enumerate(sources) if source is node or source is leaf), None)

    nodes, found = [last] if source_of(last) is None else [], []
    for node in nodes:
        edges = []
        for edge, (following, _) in enumerate(node.next_functions):
            source = source_of(following) if following else None
            if source is not None:
                edges.append((edge, source))
            elif following and not any(following is known for known in nodes):
                nodes.append(following)
        if len(nodes) > MOST_NODES:
            return []
        if edges:
            found.append((node, edges))
    return found


def tensors_in(torch: Any, value: Any) -> List[Any]:
    """Each once, in order."""
    if isinstance(value, torch.Tensor):
        return [value]
    items = value if isinstance(value, (list, tuple)) else ()
    return list({id(tensor): tensor for item in items for tensor in tensors_in(torch, item)}.values())
