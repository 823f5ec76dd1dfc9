"""Why a transition happens: the experiments to make, and what their results mean. `engine/causes/` makes them."""
