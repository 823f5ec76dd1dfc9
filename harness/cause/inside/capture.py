"""Writes one call of an operator as Python source, with its inputs as they were when it began."""

import importlib
import json
import os
import re
import sys
from typing import Any, Dict, List, Optional

HERE = os.path.dirname(__file__)
MOST_VALUES = 20000  # of a tensor; a larger one gets others
with open(os.path.join(HERE, "settings.json")) as settings_file:
    SETTINGS = json.load(settings_file)


class Capturer:
    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.names: Dict[int, str] = {}
        self.found: Dict[str, Any] = {"setup": [], "differentiable": []}

    def begin(self, call: Any) -> None:
        if call.number != SETTINGS["number"]:
            return
        arguments = [self.source(value) for value in call.arguments]
        arguments += [f"{name}={self.source(value)}" for name, value in sorted(call.named.items())]
        function = call.name
        if function.startswith("torch.Tensor."):
            function = arguments.pop(0) + function[len("torch.Tensor") :]
        self.found["call"] = f"{function}({', '.join(arguments)})"
        self.save()

    def begin_backward(self, number: int, gradient: Any) -> None:
        if number == SETTINGS["number"] and SETTINGS["backward"] and "gradient" not in self.found:
            self.found["gradient"] = self.tensor(gradient)
            self.save()

    def end(self, *_: Any) -> None:
        pass

    fail = end_backward = end

    def save(self) -> None:
        with open(os.path.join(HERE, "out", "call"), "w") as file:
            json.dump(self.found, file)

    def source(self, value: Any) -> str:
        """Raises TypeError for what can't be written."""
        torch = self.torch
        if isinstance(value, torch.Tensor):
            return self.named(value)
        if isinstance(value, (list, tuple)):
            items = ", ".join(map(self.source, value))
            return f"[{items}]" if isinstance(value, list) else f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, slice):
            return "slice" + self.source((value.start, value.stop, value.step))
        if isinstance(value, torch.device):
            return f"torch.device({str(value)!r})"
        if type(value).__module__ == "numpy" and value.size <= MOST_VALUES:
            array = f"numpy.array({value.ravel().tolist()}, dtype={value.dtype.name!r}).reshape({value.shape})"
            return array if type(value).__name__ == "ndarray" else array + "[()]"
        is_plain = isinstance(value, (int, float, complex, type(None), type(...), torch.dtype, torch.layout))
        is_word = isinstance(value, str) and re.fullmatch(r"[\w ,.:>-]{0,80}", value)
        if is_plain or is_word or type(value).__name__ == "memory_format":
            return repr(value)
        raise TypeError(type(value))

    def named(self, tensor: Any) -> str:
        if id(tensor) not in self.names:
            name = self.names[id(tensor)] = f"x{len(self.names)}"
            source = self.tensor(tensor)
            if tensor.requires_grad and self.torch.is_grad_enabled():
                self.found["differentiable"].append(name)
                source += ".requires_grad_()"
            self.found["setup"].append(f"{name} = {source}")
        return self.names[id(tensor)]

    def tensor(self, tensor: Any) -> str:
        tensor, shape = tensor.detach(), tuple(tensor.shape)
        if tensor.is_sparse:
            parts = f"{self.tensor(tensor._indices())}, {self.tensor(tensor._values())}, {shape}"
            return f"torch.sparse_coo_tensor({parts})" + (".coalesce()" if tensor.is_coalesced() else "")
        strides = tensor.stride()
        span = sum((size - 1) * step for size, step in zip(shape, strides)) + 1 if tensor.numel() else 0
        values = self.values(tensor, span)
        options = f"dtype={tensor.dtype}" + (", device='cuda'" if tensor.is_cuda else "")
        if values is not None:
            flat = f"torch.tensor([{', '.join(values)}], {options})"
        elif tensor.dtype.is_floating_point and (SETTINGS["reads_gpu"] or not tensor.is_cuda):
            flat = f"torch.linspace(0, {span}, {span}).sin().to({options})"
        else:
            flat = f"torch.zeros({span}, {options})"
        if shape == (span,) and strides == (1,):
            return flat
        return f"{flat}.as_strided({shape}, {strides})"

    def values(self, tensor: Any, span: int) -> Optional[List[str]]:
        if span > MOST_VALUES or (tensor.is_cuda and not SETTINGS["reads_gpu"]):
            return None
        values = tensor.as_strided((span,), (1,), tensor.storage_offset()).tolist() if span else []
        if tensor.dtype.is_floating_point and tensor.element_size() < 8:
            values = [float(f"{value:.9g}") for value in values]
        return [repr(value) for value in values]


def before_script() -> None:
    if os.environ.get("RANK", "0") == SETTINGS["rank"]:
        sys.path.insert(0, HERE)
        intercept = importlib.import_module("torch_bisect_intercept")
        sys.path.remove(HERE)
        intercept.Interceptor(sys.modules["torch"], Capturer(sys.modules["torch"])).install()
