"""Files, folders and videos, without a server."""
