"""The smooth correction of `map: "flexible"`, in the common space."""
