"""Inputs as users give them: tables, views, and how their rows and columns pair up."""
