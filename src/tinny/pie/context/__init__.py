"""What the user's and the project's files tell the agent."""
