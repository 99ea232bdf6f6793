"""HTTP routes, file readers, the web page and the command line."""
