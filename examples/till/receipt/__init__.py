"""What the customer is handed."""
