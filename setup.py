"""Finds the packages. Everything else about the build is in pyproject.toml.

The top-level folders install inside the one import package, as `memtend.flows` and so on. The links in memtend/ give an
editable install and mypy the same view. They are not relied on here, since git on Windows checks a link out as a file.
"""

from setuptools import find_packages, setup

TOP_LEVEL = {f"memtend.{folder}": folder for folder in ("data", "deployments", "flows", "tasks")}

setup(
    packages=sorted({*find_packages(include=["memtend", "memtend.*"]), *TOP_LEVEL}),
    package_dir={"memtend": "memtend", **TOP_LEVEL},
)
