"""What the clients do. They crowd onto a few accounts at a time, so that requests collide."""
