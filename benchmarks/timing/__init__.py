"""What speed.py and scaling.py share."""
