"""Result arrays as files, streamed in flat memory."""
