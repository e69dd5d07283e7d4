"""The review page."""

from memtend.web.app import serve_page

__all__ = ["serve_page"]
