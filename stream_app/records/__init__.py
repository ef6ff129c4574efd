"""What goes in and comes out: message types, the columnar batch, times and stored bytes."""
