"""The demo's sample data. Each module's `async def add(demo)` is safe to run on every start."""
