"""Makes the experiments that `harness.cause` designs."""
