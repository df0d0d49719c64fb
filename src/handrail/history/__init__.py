"""What the guards did, and what they would have done."""
