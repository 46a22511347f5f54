"""`chromagym report`: the page of one sweep, or of several."""
