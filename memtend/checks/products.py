"""Libraries and tools that people call by a product's name, and the packages that those names stand for."""

from typing import NamedTuple

from memtend.checks.manifests import canonical


class Product(NamedTuple):
    name: str
    packages: tuple[str, ...]
    job: str  # products with the same job replace one another; empty if it has no rivals here


# "Name" is the package of that name; "Name=a+b" is either of those packages.
# Services such as Redis are left out: dropping a client library does not drop the service.
_BY_JOB = {
    "lint JavaScript": "ESLint, Biome=@biomejs/biome, Oxlint, TSLint, Prettier, dprint, Oxfmt",
    "test JavaScript": "Jest, Vitest, Mocha, Jasmine=jasmine+jasmine-core, AVA, Karma",
    "drive a browser": "Playwright=playwright+@playwright/test+playwright-core, Cypress, Puppeteer, "
    "Selenium=selenium+selenium-webdriver",
    "bundle": "Vite, Webpack, Rollup, esbuild, Parcel, tsup, tsdown, unbuild, Rspack=@rspack/core, Rolldown",
    "render pages": "React, Vue, Vue.js=vue, Svelte, Angular=@angular/core, Preact, SolidJS=solid-js",
    "build sites": "Next.js=next, NextJS=next, Nuxt, Remix=@remix-run/react, Gatsby, Astro, SvelteKit=@sveltejs/kit",
    "serve JavaScript": "Express, Express.js=express, Fastify, Koa, Hono, NestJS=@nestjs/core, Elysia",
    "query from JavaScript": "Prisma=prisma+@prisma/client, Drizzle=drizzle-orm, TypeORM, Sequelize, Knex, Kysely",
    "validate JavaScript": "Zod, Valibot, Yup, Joi, ArkType",
    "hold state": "Redux=redux+@reduxjs/toolkit, Zustand, Jotai, MobX, Recoil, Pinia, Vuex",
    "style": "Tailwind=tailwindcss+tailwindcss-rails, Tailwind CSS=tailwindcss+tailwindcss-rails, TailwindCSS, "
    "Bootstrap, UnoCSS, styled-components",
    "handle dates": "Moment.js=moment, Day.js=dayjs, date-fns, Luxon",
    "fetch from JavaScript": "Axios, node-fetch, ofetch, superagent",
    "run hooks": "Husky, Lefthook, simple-git-hooks",
    "run a monorepo": "Turborepo=turbo, Lerna, Nx",
    "lint Python": "Ruff, Black, Flake8, Pylint, isort, autopep8, YAPF",
    "check types": "mypy, Pyright, basedpyright, Pyrefly, ty",
    "serve Python": "Flask, Django, FastAPI, Starlette, Litestar, Sanic, Tornado",
    "run Python servers": "Uvicorn, Gunicorn, Hypercorn, Granian",
    "fetch from Python": "Requests, HTTPX, aiohttp",
    "query from Python": "SQLAlchemy, SQLModel, Peewee",
    "parse arguments": "Click, Typer, Cyclopts",
    "queue in Python": "Celery, Dramatiq, Huey",
    "hold tables": "pandas, Polars",
    "draw windows": "PyQt5, PyQt6, PySide2, PySide6",
    "queue in Ruby": "Sidekiq, Resque, GoodJob=good_job, Solid Queue=solid_queue",
    "test Ruby": "RSpec=rspec+rspec-rails, Minitest",
    "serve Go": "Gin=github.com/gin-gonic/gin, Echo=github.com/labstack/echo, Fiber=github.com/gofiber/fiber, "
    "Chi=github.com/go-chi/chi",
    "parse Rust arguments": "Clap, StructOpt, argh",
    "serve Rust": "Axum, Actix=actix-web, Rocket",
    "query from Rust": "Diesel, SQLx, SeaORM=sea-orm",
    "": "TypeScript, Electron, Expo, React Native=react-native, React Router=react-router+react-router-dom, Storybook, "
    "Lodash, jQuery, Mongoose, Pydantic, pytest, NumPy, Alembic, Loguru, LangChain=langchain+langchain-core, "
    "Streamlit, Rails, RuboCop, Devise, Tokio, Tauri=tauri+@tauri-apps/api, Cobra=github.com/spf13/cobra, "
    "Viper=github.com/spf13/viper, GORM=gorm.io/gorm, Lombok, "
    "Spring Boot=spring-boot-starter-parent+org.springframework.boot",
}

# Names that are also everyday words.
ORDINARY = frozenset(
    "argh ava black bootstrap chi clap click devise echo electron expo express fiber gin karma parcel prettier rails "
    "react recoil remix requests rocket rollup tornado ty yup".split()
)


def _product(entry: str, job: str) -> Product:
    name, _, packages = entry.partition("=")
    return Product(name, tuple(canonical(packages or name).split("+")), job)


PRODUCTS = {
    product.name.lower(): product
    for job, entries in _BY_JOB.items()
    for product in (_product(entry, job) for entry in entries.split(", "))
}


def product_called(name: str) -> Product:
    """The product of that name or with that package. An unknown name is taken as a package's."""
    if known := PRODUCTS.get(name.lower()):
        return known
    package = canonical(name)
    return Product(name, (package,), next((p.job for p in PRODUCTS.values() if package in p.packages), ""))
