"""Studies of the smart home: its controllers, its occupants and its report."""
