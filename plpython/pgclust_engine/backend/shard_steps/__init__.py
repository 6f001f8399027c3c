"""What a shard runs on its own rows when another server asks. `database/shards` is the side that asks."""
