"""The review page."""

from memtend.web.server import serve_page

__all__ = ["serve_page"]
