"""Files of tests, made into scripts that raise the first failure as their own."""

import ast

from harness.repro.names import IMPORT_TEST_CASE, NEW_TEST_CASE
from harness.repro.syntax import dotted, parse, rewrite

_RUNNER = "_run_tests"
# These would turn each failure into exit status 1, with no exception to tell one from another.
_MAINS = ("unittest.main", "pytest.main", "run_tests", "common_utils.run_tests")
_PYTEST_HOOKS = ("setup", "setup_module", "setup_function")

_WITH_UNITTEST = f"""
def {_RUNNER}():
    import unittest

    class RaiseFirst(unittest.TestResult):
        def addError(self, test, error):
            raise error[1]

        addFailure = addError

        def addSubTest(self, test, subtest, error):
            if error:
                raise error[1]

        def addUnexpectedSuccess(self, test):
            raise AssertionError("an expected failure passed")

    cases = [each for each in globals().values() if isinstance(each, type) and issubclass(each, unittest.TestCase)]
    result = unittest.TestSuite(map(unittest.defaultTestLoader.loadTestsFromTestCase, cases)).run(RaiseFirst())
    if len(result.skipped) >= result.testsRun:
        raise unittest.SkipTest("no test ran")


{_RUNNER}()
"""

_WITH_PYTEST = f"""
def {_RUNNER}():
    import contextlib, io, sys, unittest, pytest

    errors, passes, stdout = [], [], sys.stdout

    class Watch:
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_call(self):
            with contextlib.redirect_stdout(stdout):
                yield

        def pytest_exception_interact(self, call):
            errors.append(call.excinfo.value)

        def pytest_runtest_logreport(self, report):
            if report.when == "call" and (report.passed or hasattr(report, "wasxfail")):
                passes.append(report)

    options = ["-xs", "--assert=plain", "--tb=no", "-p", "no:cacheprovider", "-p", "no:warnings"]
    with contextlib.redirect_stdout(io.StringIO()) as log:
        status = pytest.main([__file__, *options], plugins=[Watch()])
    if errors:
        raise errors[0]
    if status not in (0, 5):
        raise AssertionError(log.getvalue())
    if not passes:
        raise unittest.SkipTest("no test ran")


if __name__ == "__main__":
    {_RUNNER}()
"""


def call_tests(script: str, changes: list[str]) -> str:
    """Appends what runs the tests that a script defines and never calls."""
    tree = parse(script)
    nodes = list(ast.walk(tree))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    if _RUNNER in used:
        return script
    idle = [node for node in tree.body if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name not in used]
    functions = [node for node in idle if isinstance(node, ast.FunctionDef) and node.name.startswith("test")]
    mains = [node for node in nodes if isinstance(node, ast.Expr) and _starts_a_runner(node, tree)]
    classes = [node for node in (tree.body if mains else idle) if isinstance(node, ast.ClassDef) and _has_tests(node)]
    inert = all(_only_defines(node) for node in tree.body)
    uses_pytest = "pytest" in used or any(getattr(node, "module", "") == "pytest" for node in nodes)
    if not (inert or mains or uses_pytest):
        # In a script that does work of its own, `test(model)` is an evaluation step that was left unused.
        functions = [node for node in functions if node.name != "test" and not _has_parameters(node)]

    if not functions and not classes:
        callable_as_is = [node for node in idle if isinstance(node, ast.FunctionDef) and not _has_parameters(node)]
        if inert and len(callable_as_is) == 1 and not callable_as_is[0].decorator_list:
            changes.append(f"Called {callable_as_is[0].name}(), since the script did nothing but define it.")
            return f"{script}\n\n{callable_as_is[0].name}()\n"
        return script

    methods = [node for node in functions if [each.arg for each in node.args.args] == ["self"]]
    plain_functions = not any(
        node.decorator_list or (_has_parameters(node) and node not in methods) for node in functions
    )
    hooks = any(node.name in _PYTEST_HOOKS for node in idle)
    if uses_pytest or hooks or not plain_functions or not all(node.bases for node in classes):
        ending, how = _WITH_PYTEST, "with pytest"
    else:
        calls = f"{_import_of_a_case(methods)}\n" if methods else ""
        calls += "".join(f"{node.name}({NEW_TEST_CASE if node in methods else ''})\n" for node in functions)
        ending, how = (f"\n{calls}" if calls else "") + (_WITH_UNITTEST if classes else ""), "in turn"
    changes.append(f"Added code at the end that runs the tests {how}; the first failure is the script's.")
    return rewrite(script, mains, lambda *_: "pass") + "\n" + ending


def _import_of_a_case(methods: list[ast.FunctionDef]) -> str:
    """For methods that were pasted without their class. torch's is slow to import, so it is used only if it matters."""
    names = {dotted(node) for method in methods for node in ast.walk(method) if isinstance(node, ast.Attribute)}
    uses_torch = any(name.startswith("torch.") for name in names)
    compares = bool(names & {"self.assertEqual", "self.assertNotEqual"})
    return IMPORT_TEST_CASE if uses_torch and compares else "from unittest import TestCase as _Case"


def _has_parameters(function: ast.FunctionDef) -> bool:
    return len(function.args.posonlyargs + function.args.args) > len(function.args.defaults)


def _has_tests(node: ast.ClassDef) -> bool:
    bases = [dotted(base) for base in node.bases]
    is_case = any("Test" in base for base in bases) or (node.name.startswith("Test") and not bases)
    return is_case and any(isinstance(item, ast.FunctionDef) and item.name.startswith("test") for item in node.body)


def _starts_a_runner(statement: ast.Expr, tree: ast.Module) -> bool:
    call = statement.value
    if isinstance(call, ast.Call) and dotted(call.func) in ("sys.exit", "exit") and call.args:
        call = call.args[0]
    name = dotted(call.func) if isinstance(call, ast.Call) else ""
    return name in _MAINS and not any(isinstance(node, ast.FunctionDef) and node.name == name for node in tree.body)


def _only_defines(node: ast.stmt) -> bool:
    if isinstance(node, ast.Assign | ast.Expr):
        return not any(isinstance(inner, ast.Call) for inner in ast.walk(node))
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
