"""`tinny review`: one page about what residents and drafts did."""
