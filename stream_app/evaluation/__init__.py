"""How well a model foresees alarms that it never saw, and which alarm leads to which."""
