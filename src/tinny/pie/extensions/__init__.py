"""Extensions: what they can register and do, and how those in Python are loaded."""
