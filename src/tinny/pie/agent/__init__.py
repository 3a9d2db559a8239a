"""What surrounds the loop: queues, retries, compaction, the choice of model and tools, and sessions."""
