"""The order of things in the state's arrays."""

DISCOUNTED, PLAIN, AVERAGED = range(3)  # the accounts, in which a round weighs aₜ, 1 and γₜ
ONE, GAMMA = -2, -1  # in arrays by weight, where these two come after each schedule's aₜ
FIGURES = ("rate", "loss", "discounted_regret", "average_regret", "regret_bound")  # of an agent, in a round
