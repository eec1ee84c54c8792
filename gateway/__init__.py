"""The aiohttp edge, the workers and the command line."""
