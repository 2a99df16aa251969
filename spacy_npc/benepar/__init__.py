"""benepar as a member, and its extensions answered from our trees."""
