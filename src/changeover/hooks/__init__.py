"""What agents call. The everyday path imports next to nothing; a rare event may import the rest."""
