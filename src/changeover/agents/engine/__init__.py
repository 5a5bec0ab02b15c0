"""What all agents have in common. An adapter gives it data, and code only for what is particular to it."""
