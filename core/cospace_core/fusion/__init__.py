"""MDS, then generalized CCA, for views of the same objects. The entry is `embed.embed`."""
