"""How sure a label score is: its interval, and its test against chance."""
