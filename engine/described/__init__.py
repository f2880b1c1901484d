"""Cases made to a user's description: one given call, or shapes with named dimensions."""
