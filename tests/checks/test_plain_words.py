"""Claims as people put them in a hurry, each beside the English that resembles it."""

import pytest

from tests.support.repository import source

CHANGES = {
    "target": ({"Makefile": "lint:\n\truff .\n"}, {"Makefile": "check:\n\truff .\n"}),
    "script": ({"package.json": '{"scripts": {"serve": "vite"}}'}, {"package.json": '{"scripts": {"dev": "vite"}}'}),
    "module": ({"shop/__init__.py": "", "shop/cart.py": source("cart")}, {"shop/cart.py": None}),
    "constant": ({"config.py": "POOL_SIZE = 8\n"}, {"config.py": "POOL_SIZE = 16\n"}),
    "default": ({"web.py": "def get(url, timeout=30): ...\n"}, {"web.py": "def get(url, timeout=60): ...\n"}),
    "port": ({"server.js": "app.listen(8080);\n"}, {"server.js": "app.listen(9090);\n"}),
    "crate": tuple({"Cargo.toml": f'[dependencies]\n{crate} = "1"\n'} for crate in ("structopt", "clap")),
    "version": tuple({"Cargo.toml": f'[package]\nrust-version = "{version}"\n'} for version in ("1.70", "1.80")),
    "manager": ({"yarn.lock": source("yarn")}, {"yarn.lock": None, "pnpm-lock.yaml": "lockfileVersion: 9\n"}),
    "no lock": ({"yarn.lock": source("yarn")}, {"yarn.lock": None}),
    "two managers": ({"yarn.lock": "a", "docs/yarn.lock": "b"}, {"yarn.lock": None, "pnpm-lock.yaml": "c"}),
}


@pytest.mark.parametrize(
    ("change", "memory", "expected"),
    [
        ("target", "Don't commit without running `make lint`.", ["make lint"]),
        ("target", "It builds without running `make lint`.", []),
        ("target", "Run make lint before committing.", ["make lint"]),
        ("target", "Do not run make lint.", []),
        ("target", "Unused imports make lint fail.", []),
        ("target", "Run make docs first.", []),
        ("script", "Start it with npm run serve.", ["npm run serve"]),
        ("script", "Start it with npm run serve --prefix web.", []),
        ("module", "Run `python -m shop.cart`.", ["shop.cart"]),
        ("module", "See `shop/cart.py` in the acme/web repo.", []),
        ("module", "In the billing repository, see `shop/cart.py`.", []),
        ("module", "See `shop/cart.py` in this repo.", ["shop/cart.py"]),
        ("module", "Run `shop/cart.py` from the repo root.", ["shop/cart.py"]),
        ("constant", "The pool size is 8.", ["8"]),
        ("constant", "POOL_SIZE is set to 8 in config.py.", ["8"]),
        ("constant", "In production the pool size is 8.", []),
        ("constant", "Unlike config.py, Redis has a pool size of 4.", []),
        ("constant", "The database uses a pool size of 8.", ["8"]),
        ("constant", "A pool size of 8 causes timeouts.", []),
        ("constant", "`POOL_SIZE` is 8 on staging.", []),
        ("default", "The default timeout is 30 seconds.", ["30"]),
        ("default", "`get()` has a default `timeout` of 30 seconds.", ["30"]),
        ("default", "The default timeout is 60 seconds.", []),
        ("port", "The default port is 8080.", ["8080"]),
        ("crate", "The CLI uses structopt.", ["structopt"]),
        ("version", "The MSRV is 1.70.", ["1.70"]),
        ("version", "Our Rust version is 1.80.", []),
        ("manager", "Run `yarn install`.", ["yarn"]),
        ("manager", "We use Yarn as the package manager.", ["Yarn"]),
        ("manager", "Never use yarn.", []),
        ("manager", "Do not run `yarn install`.", []),
        ("manager", "`yarn install` breaks the pnpm workspace.", []),
        ("manager", "Run `npm install`.", []),
        ("manager", "Run `yarn test`.", ["yarn"]),
        ("manager", "Run `yarn global add serve`.", []),
        ("manager", "The mobile repo uses yarn.", []),
        ("no lock", "Run `yarn install`.", []),
        ("two managers", "Run `yarn install`.", []),
    ],
)
def test_what_a_change_makes_stale(repo, memtend, change, memory, expected):
    before, after = CHANGES[change]
    repo.commit(before | {"CLAUDE.md": f"{memory}\n"}, days_ago=2)
    repo.commit(after)

    assert memtend.claims() == expected
