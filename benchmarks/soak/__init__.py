"""Many jobs from many clients, while parts of the service are killed."""
