"""What each peer does. These functions run in a process of their own, through `measure.isolated`,
and time only the work: starting Python and loading the peer are free."""
