"""Times Tailrace beside its peers. docs/development.md gives the method."""
