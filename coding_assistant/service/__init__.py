"""The web service of `icd serve`, and its page."""
