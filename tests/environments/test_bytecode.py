from harness.environments.thin.bytecode import imported_by

FILES = {
    "torch/nn/__init__.py": "from . import (\n    one,  # (a comment\n    two,\n)\nfrom ..up import name\n",
    "torch/nn/one.py": "import os\nimport torch.deep.down as down\ndef later():\n    import torch.lazy\n",
    "torch/nn/two.py": "not Python at all",
    "torch/up.py": "name = 1",
    "torch/deep/__init__.py": "",
    "torch/deep/down.py": "",
    "torch/lazy.py": "",
}


def test_what_the_import_reaches_is_compiled_beforehand_and_a_broken_file_is_passed_over(index, environments):
    with environments.lease(index.add_torch("2.0.0", "import torch.nn", files=FILES), "thin") as environment:
        site = environment.site
        reached = {str(site / name) for name in (*FILES, "torch/__init__.py", "torch/version.py")}
        assert set(imported_by(site, "torch")) == reached - {str(site / "torch/lazy.py")}
        compiled = sorted(path.name.partition(".")[0] for path in (site / "torch").rglob("*.pyc"))
        assert compiled == ["__init__", "__init__", "__init__", "down", "one", "up", "version"]
        assert environments.intact(environment)
