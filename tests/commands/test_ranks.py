"""Several ranks, on tiny wheels. They meet on a socket at the address that the launcher gave them."""

import pytest

from tests.support.world import edges, verdicts

MEET = """
import os, socket, sys, time
rank, address = int(os.environ["RANK"]), (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if rank == 0:
    peer = socket.create_server(address).accept()[0]
else:
    peer = socket.socket()
    while peer.connect_ex(address):
        time.sleep(0.01)
"""


@pytest.mark.parametrize(
    ("ending", "signature"),
    [("raise KeyError('own')", "KeyError: 'own'"), ("os.abort()", "signal 6 (SIGABRT)")],
)
def test_the_signature_is_that_of_the_rank_that_failed_and_not_of_one_that_lost_it(world, ending, signature):
    script = f"""{MEET}
if torch.at("2.4.0"):
    if rank == 0:
        peer.recv(1)
        raise RuntimeError("Connection closed by peer")
    peer.close()
    time.sleep(0.1)
    {ending}
"""
    row = world.row("bisect", world.script(script), "--ranks", "2", "--versions", "2.3.0,2.4.0")
    assert (edges(row), row["cells"][1]["signature"]) == ([("introduced", "2.4.0")], signature)


def test_a_launchers_line_gives_the_ranks_and_their_output_comes_in_order(world):
    line = "# python -m torch.distributed.launch --nproc_per_node=2 bug.py --lr 1"
    script = f"{line}{MEET}time.sleep(0.2 - rank / 5)\nprint(sys.argv[1:])"
    printed = world.run("run", world.script(script), "--torch", "2.3.0").stdout
    assert printed.startswith("['--local_rank=0', '--lr', '1']\n['--local_rank=1', '--lr', '1']\n")


def test_a_deadlock_is_a_hang(world):
    row = world.row("run", world.script(f"{MEET}peer.recv(1)"), "--torch", "2.3.0", "--ranks", "2", "--timeout", "1")
    assert row["cells"][0]["signature"].startswith("hang")


def test_blocks_for_separate_terminals_run_as_separate_processes(world):
    code = "import os\ninit_process_group = dict\ninit_process_group(rank={})\nprint({}, os.environ['RANK'])"
    block = f"```python\n{code}\n```"
    world.write({"issue.md": f"In one shell:\n\n{block.format(0, 10)}\n\nIn another shell:\n\n{block.format(1, 11)}\n"})
    done = world.run("run", "issue.md", "--torch", "2.3.0", "--json")
    assert "10 0\n11 1\n" in done.stderr and "each in a process of its own" in done.stdout


def test_ranks_on_gpus_are_not_simulated(world):
    row = world.row("bisect", world.script("backend = 'nccl'\nassert False"), "--ranks", "2", "--versions", "2.3.0")
    assert verdicts(row) == {"2.3.0": "inconclusive"}
