"""What is hidden from a model, Prefect, an inbox and the webhook, and what is left to be read."""

import pytest

from memtend.secrets import MASK, masked

ANY_VALUE = [
    "**Password:** {}",
    "- **Password**: `{}`",
    "__Password:__ {} (rotate it monthly)",
    "Password (staging): {}",
    "Password for the staging database: {}, user admin",
    "API key: {}",
    "Пароль: {}",
    "密码：{}",
    "psql --password {} shop",
    "psql --password={}",
    "deploy --api-key '{}' --fast",
    "vault login --token {}",
    "keytool -storepass {} -list",
    '["--db-password", "{}"]',
    "PGPASSWORD={} psql",
    "export DB_PASS={}",
    "GITHUB_TOKEN={} gh pr list",
    "SECRET_KEY_BASE={}",
    "ENV DB_PASSWORD {}",
    "+      POSTGRES_PASSWORD: {}",
    "${{DB_PASSWORD:-{}}}",
    "Server=db;Password={};Encrypt=true",
    "host=db password={} dbname=shop",
    '{{"password": "{}"}}',
    '{{\\"password\\": \\"{}\\"}}',
    "'password' => '{}',",
    'password: str = "{}"',
    "<password>{}</password>",
    "- name: DB_PASSWORD\n  value: {}",
    "| password | {} |",
    "| **API key** | `{}` | staging |",
    "| User | Password |\n| --- | --- |\n| admin | {} |",
    "curl -u admin:{} https://shop.example",
    'curl -s --user "admin:{}" https://shop.example',
    "curl https://shop.example \\\n  -su admin:{}",
    "mysql -u root -p{} shop",
    "sshpass -p {} ssh build",
    "docker login -u ci -p {} registry.example",
    "redis-cli -h cache -a {} ping",
    "requirepass {}",
    "openssl rsa -passin pass:{} -in key.pem",
    "machine shop.example login me password {}",
    "CREATE USER shop IDENTIFIED BY '{}';",
    "ALTER ROLE shop WITH PASSWORD '{}';",
    "aws configure set aws_secret_access_key {}",
    "-H 'Authorization: Token {}'",
    "postgres://me:{}@db/shop",
    "The password is `{}`.",
]
ODD_VALUE = [
    "The password is {}.",
    "The admin password for staging is {} until May.",
    "Log in as admin with password {}.",
    "**Token:** {}",
    "Login: admin / {}",
    "| token | {} |",
    "Password:\n  {}",
    "https://shop.example/feed?token={}&page=2",
]
ORDINARY = [
    "the password is read from the environment",
    "The password is wrong.",
    "**Password:** see the vault",
    "**Password:** stored in 1Password",
    "Password: minimum 12 characters",
    "API key: required",
    "API key: `OPENAI_API_KEY`",
    "The API key is `STRIPE_KEY`, in `.env.local`.",
    "Private key: `~/.ssh/id_ed25519`",
    "Token: JWT with a 15m expiry",
    "The token is base64-encoded, and the password is SHA-256 hashed.",
    "The password reset is in `src/auth/password.py:42`.",
    "Pass the --password flag, or --token to skip the prompt.",
    "docker login --password-stdin registry.example",
    "pg_dump --no-password shop",
    "usage: tool --password PASSWORD",
    "PGPASSWORD=$DB_PASSWORD psql",
    "API_KEY=<your key>",
    "API_KEY=your-api-key",
    "password: ${{ secrets.DB_PASSWORD }}",
    "curl -u admin:$PASSWORD https://shop.example",
    "docker run -u 1000:1000 -p 80:80 shop",
    "mysql -u root -p shop",
    "token = read_token()",
    'password = os.environ["DB_PASSWORD"]',
    "connect(password=settings.password, api_key=api_key)",
    "def log_in(password: str) -> None:",
    "MAX_TOKENS=4096 PASSWORD_MIN_LENGTH=12 max_token = 100000",
    "await Load(cancellationToken: ct).ConfigureAwait(false);",
    "'password' => $input['password'],",
    "| `/forgot-password` | ResetPage |",
    "Unit tests pass: `./gradlew test --tests '*Unit*'`",
    "Pin `gemini-3.1-pro` in the settings.",
    "sort_key = created_at",
    "| password | string | What the user typed |",
    "| `DB_PASSWORD` | The database's password |",
    "| Token | Meaning |\n| --- | --- |",
    "--- PASS: TestLogin (0.01s)",
]


@pytest.mark.parametrize("form", ANY_VALUE)
def test_a_named_secret_is_masked_however_plain_and_nothing_else_is(form):
    for secret in ("x", "swordfish", "hunter2", "S3cr3t!pw", "correct-horse", "Xk9mQ2vLp7Zr4Tn8/a+b="):
        if not ("://me" in form and "/" in secret):
            assert masked(form.format(secret)) == form.format(MASK)
    assert masked(form.format(MASK)) == form.format(MASK)


@pytest.mark.parametrize("form", ODD_VALUE)
def test_where_a_word_may_be_prose_a_secret_is_known_by_its_spelling(form):
    for secret in ("hunter2", "S3cr3t!pw", "Xk9mQ2vLp7Zr4Tn8"):
        assert masked(form.format(secret)) == form.format(MASK)


@pytest.mark.parametrize(
    ("form", "secret"),
    [
        ("Passphrase: {}", "correct horse battery staple"),
        ('password = "{}"', "correct horse battery staple"),
        ("STRIPE_KEY={}", "9f8a7b6c5d4e3f2a1b0c"),
        ("PGPASSWORD={} psql", "super_secret"),
        ("**Password:** {}", "my_secret"),
        ("psql --password {}", "secret"),
        ("POSTGRES_PASSWORD: {}", "password"),
        ('"password": "{}"', "<9kLx(2"),
        ("PIN: {}", "4711"),
        ("TOKEN={} make", "a1" * 500),
        ("postgres://me:{}@db/shop", "p@ss"),
        ("https://hooks.slack.com/services/{}", "T0000000/B0000000/" + "a1" * 12),
        ("Use {} for now.", "gsk_" + "a1" * 26),
    ],
)
def test_a_secret_is_masked_to_its_end(form, secret):
    assert masked(form.format(secret)) == form.format(MASK)


@pytest.mark.parametrize("note", ORDINARY)
def test_an_ordinary_note_is_left_alone(note):
    assert masked(note) == note


def test_a_row_is_masked_by_the_header_above_it():
    assert masked("| admin | swordfish |", above=["Accounts", "| User | Password |"]) == f"| admin | {MASK} |"
