"""An attempt's transcript: its typed events, the steps that they form, and what they add up to."""
