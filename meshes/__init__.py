"""What is hidden: built-in objects and users' mesh files."""
