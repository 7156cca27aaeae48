"""`mien compare`: tests of conditions within people, and of groups between them."""
