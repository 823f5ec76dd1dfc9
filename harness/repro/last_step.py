"""The step that fails, where a report tells of it and its code stops short of it."""

import ast
import re

from harness.repro import names, statements
from harness.repro.printed import ERROR_NAME, SCRIPT_MARKER, TRACEBACK
from harness.repro.reach import compiled_in_vain, never_called
from harness.repro.syntax import dotted, parse, try_parse
from harness.values.repro import Symptom

_TORCHSCRIPT = re.compile(rf"(?i)\btorch ?script\b|\bjit\.script\b|{SCRIPT_MARKER}")
_TORCHS_FRAME = re.compile(r'File "[^"\n]{0,300}\btorch[/\\](\w+)[/\\.][^"\n]{0,100}", line')
# Of two words or more, since `torch.add` and its like may be written as operators.
_PUBLIC_FUNCTION = re.compile(r"(?<![\w./])torch(?:\.[A-Za-z]\w*){0,4}\.[a-z0-9]+_[a-z]\w*\b(?![./]\w)")
_WAYS_IN = {"jit": r"(?i)jit|script|trace|onnx|add_graph", "onnx": r"(?i)onnx|add_graph"}
_TOP_FRAME = re.compile(
    r'Traceback \(most recent call last\)(?::\s*File ".*", line \d+, in <module> *\n +'
    r"|\s*(?:\S.* in <(?:module|cell line: \d+)>|Cell In ?\[\d+\], line \d).*\n"  # IPython's
    r"(?: +\d+ .*\n){0,5}-+> \d+ )(\S.*)"
)
_REFUSED_ENTRY = re.compile(rf"(?m)^ *>>> (.*)\n *(?:Traceback \(|{ERROR_NAME}: )")
_LOADERS = {"torch.save": "torch.load", "torch.jit.save": "torch.jit.load", "torch.export.save": "torch.export.load"}
_CANNOT_LOAD = re.compile(r"(?i)\b(can ?no?t|can't|unable to|fail\w* to|tr(y|ied|ying) to|when|while) (re-?)?load")


def add_last_step(script: str, report: str, symptom: Symptom | None, changes: list[str]) -> str:
    is_raised = symptom is not None and symptom.kind == "exception"  # or else the traceback is only a contrast
    if is_raised and (step := _from_traceback(script, report)):
        changes.append(f"Added {step} at the end, which is only in the pasted traceback.")
    elif is_raised and (step := _loading(script, report)):
        changes.append(f"Added {step} at the end, since the report says that loading fails and its code only saves.")
    elif step := _scripting(script, report):
        changes.append(f"Added {step} at the end, since the report is about TorchScript and its code only defines.")
    elif step := _calling_the_compiled(script):
        changes.append(f"Added {step} at the end, since torch.compile does nothing until its result is called.")
    return f"{script}\n\n{step}\n" if step else script


def missing_step(script: str, report: str, opening: str) -> str:
    """What the script lacks: the part of torch that the traceback begins in, a use, or all that the report opens on."""
    frame = _TORCHS_FRAME.search(report)
    if frame and frame[1] in _WAYS_IN and not re.search(_WAYS_IN[frame[1]], script):
        return f"torch.{frame[1]}"
    if unused := _made_in_vain(script, report):
        return unused
    named = [] if frame else _PUBLIC_FUNCTION.findall(opening)
    code = _plain(ast.unparse(parse(script))) if named else ""
    return named[0] if named and all(_plain(name.rpartition(".")[2]) not in code for name in named) else ""


def _made_in_vain(script: str, report: str) -> str:
    """The object that the script ends by making, where the pasted traceback is not of making one."""
    match parse(script).body[-1]:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Call(func=maker)):
            is_an_object = re.fullmatch(r"([\w.]+\.)?(?!\w*Tensor$)[A-Z]\w+", dotted(maker))
            return name if is_an_object and TRACEBACK.search(report) and "__init__" not in report else ""
    return ""


def failing_code(script: str, report: str) -> str:
    """The statement that the traceback begins at, or else the first to get an error at a prompt, if it is run."""
    lines = [line.partition(" #")[0].strip() for line in (_top_line(report), *_REFUSED_ENTRY.findall(report))]
    code = "\n".join(each.partition("#")[0] for each in script.split("\n"))
    return next((line for line in lines if "(" in line and line in code and try_parse(line)), "")


def _top_line(report: str) -> str:
    frame = _TOP_FRAME.search(report)
    return frame[1].strip() if frame else ""


def _plain(text: str) -> str:
    """`nn.MaxPool2d` calls `max_pool2d`."""
    return text.replace("_", "").lower()


def _from_traceback(script: str, report: str) -> str:
    """The reporter's own failing line, if it calls what the code never uses, with variables that the code has."""
    line = _top_line(report)
    step = try_parse(line)
    if step is None or not step.body:
        return ""
    called = {name.rpartition(".")[2] for name in statements.calls(step)}
    is_a_lookup = isinstance(step.body[0], ast.Expr) and dotted(step.body[0].value) == line and line not in script
    tree = parse(script)
    unused = statements.never_read(tree)
    is_new = is_a_lookup or called - set(re.findall(r"\w+", script)) - {"", "print"} or called & unused
    whole = try_parse(f"{script}\n{line}") if is_new else None
    if whole is None:
        return ""
    undefined = {use.id for use in names.undefined(whole)} - names.usual_imports(whole).keys()
    return "" if any(isinstance(node, ast.Name) and node.id in undefined for node in ast.walk(step)) else line


def _loading(script: str, report: str) -> str:
    if "load" in script or not _CANNOT_LOAD.search(report):
        return ""
    steps = []
    for node in ast.walk(parse(script)):
        match node:
            case ast.Call(func=saver, args=[_, ast.Constant(value=str(file))]) if dotted(saver) in _LOADERS:
                steps.append(f"{_LOADERS[dotted(saver)]}({file!r})")
            case ast.Call(func=ast.Attribute(attr="save"), args=[ast.Constant(value=str(file))]) if "jit" in script:
                steps.append(f"torch.jit.load({file!r})")
    return "; ".join(steps)


def _scripting(script: str, report: str) -> str:
    """For code that only defines one function, or one module that needs no arguments."""
    tree = parse(script)
    if len(set(never_called(tree))) != 1 or "jit" in script or not _TORCHSCRIPT.search(report):
        return ""
    match tree.body[-1]:
        case ast.FunctionDef(name=name) if not name.startswith("test_"):
            return f"torch.jit.script({name})"
        case ast.ClassDef(name=name, bases=[base]) as module if dotted(base).endswith("Module"):
            return "" if _needs_arguments(module) else f"torch.jit.script({name}())"
    return ""


def _calling_the_compiled(script: str) -> str:
    """For code that ends by compiling a function, and has a variable named after each of its parameters."""
    tree = parse(script)
    compiled, function = compiled_in_vain(tree) or ("", "")
    variables = {dotted(target) for node in tree.body if isinstance(node, ast.Assign) for target in node.targets}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef) and node.name == function:
            parameters = _required(node.args)
            return f"{compiled}({', '.join(parameters)})" if variables.issuperset(parameters) else ""
    return ""


def _required(arguments: ast.arguments) -> list[str]:
    positional = arguments.posonlyargs + arguments.args
    return [each.arg for each in positional[: len(positional) - len(arguments.defaults)]]


def _needs_arguments(module: ast.ClassDef) -> bool:
    makers = (node.args for node in module.body if isinstance(node, ast.FunctionDef) and node.name == "__init__")
    return any(len(_required(arguments)) > 1 for arguments in makers)
