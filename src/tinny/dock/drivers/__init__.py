"""How a resident speaks to each kind of agent."""
