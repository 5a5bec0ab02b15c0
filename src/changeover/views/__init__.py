"""What the commands that show things report, and how it is drawn. Only the drawing imports rich."""
