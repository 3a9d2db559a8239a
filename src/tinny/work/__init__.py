"""What passes between the user's own files and a box: git, checkpoints, drafts, logins and conversations."""
