"""Outside money, each provider behind one narrow interface."""
