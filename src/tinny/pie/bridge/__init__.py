"""Pi's TypeScript and JavaScript extensions, run by Pi's own loader in a Node process."""
