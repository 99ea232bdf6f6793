"""From a request, as JSON or as a form, to a job."""
