"""Pi's packages: extensions, skills, prompts and themes from npm, git or a folder."""
