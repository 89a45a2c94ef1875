"""What each rule finds and what it spares. Every value is invented."""

import io
import time

import pytest

from skilld.checks.leaks.host_details import HostDetails
from skilld.checks.leaks.patterns import Patterns
from skilld.checks.leaks.scanner import RULES, Scanner
from tests.support.home import snapshot

ME = HostDetails(
    "kestrel-07.lab.tolvane.net",
    "/srv/people/qtolvane",
    ("127.0.0.1", "10.83.4.19", "fd7a::4c1"),
    "Quilla Tolvane",
    "qt@tolvane.net",
)
BODY = "k3Jd9Qm2Lw8Zp5Rv1Tn7Bc4Hy6Fs0GaEuVoXiNqMb"
KEY = "-----BEGIN OPENSSH " + "PRIVATE KEY-----"

FOUND = {
    "own-host": ["Runs on KESTREL-07.", "ssh kestrel-07.lab.tolvane.net"],
    "own-home": ["cd /srv/people/qtolvane/src"],
    "own-address": ["http://10.83.4.19:8080/", "ping fd7a::4c1"],
    "own-name": ["Ask Quilla Tolvane first."],
    "own-email": ["<qt@tolvane.net>"],
    "home-path": [
        "cd /home/vbrandt/src",
        *(
            "${DIR:-/home/vbrandt/x}",
            "**/home/vbrandt/x**",
            "<code>/home/vbrandt</code>",
            "x >/home/vbrandt/log",
        ),
        *(
            "@/home/vbrandt/a.md",
            "sqlite:////home/vbrandt/db",
            "DATABASE_URL=/home/vbrandt/db",
            "/home/张伟/x",
        ),
        "Kept in /Users/myra.",
        r"C:\Users\Vbrandt\Desktop",
        r'"c:\\users\\vbrandt"',
        "file:///home/theo/a.html",
        "PATH=/bin:/home/vbrandt/bin",
        "/mnt/c/Users/vbrandt/x",
        "/home/user/a and /home/vbrandt/b",
    ],
    "tailnet-host": [
        "https://nas.tail4f2a.ts.net/x",
        "my-box.otter-mint.ts.net",
        "${H:-nas.tail4f2a.ts.net}",
        "**nas.tail4f2a.ts.net**",
    ],
    "tenant-host": [
        "https://tolvane.slack.com/archives/C1",
        "tolvane.feishu.cn/docx",
        "tolvane.sg.larksuite.com",
    ],
    "private-key": [f"{KEY}\n{BODY}", f'"key": "{KEY}\\n{BODY}"', KEY],
    "token": [
        f"curl -H 'Authorization: Bearer {BODY}'",
        f'{{"access_token": "{BODY[:24]}"}}',
        f"https://git.tolvane.net/p.zip?private_token={BODY[:20]}",
        f"export SERVICE_API_KEY={BODY[:32]}",
        f"ghp_{BODY[:36]}",
        f"${{T:-ghp_{BODY[:36]}}}",
        f'"a\\nghp_{BODY[:36]}"',
        f"AKIA{BODY.upper()[:16]}",
        f"key=sk-ant-api03-{BODY}",
        f"xoxb-7731-{BODY}",
        f"hf_{BODY[:34]}",
    ],
    "password": [
        "postgres://app:hT7%21pQz2%23Lm@db/app",
        "postgres://app:hT7@pQz2Lm@db/app",
        "postgres://app:hT7/pQz2Lm@db/app",
        "password: WGs5bVAydkw4cVI0",
        "postgres://app:otterlanternquince@db/app",
        "jdbc:mysql://db/app?password=hT7%21pQz2%23Lm",
        "DB_PASSWORD=otter-lantern-quince",
        "DB_PASSWORD=84720193",
        "DB_PASSWORD=TolvanePass2025!",
        "DB_PASSWORD=/k3Jd9Qm2Lw8+Zp5Rv1Tn==",
        "DB_PASSWORD=changeme ADMIN_PASSWORD=Xk9mP2vL8qR4",
        f"AWS_SECRET_ACCESS_KEY={BODY[:40]}",
    ],
    "private-address": [
        "ssh 192.168.7.23",
        "at 10.0.0.1:8265.",
        "root@172.20.3.4",
        "100.101.7.9",
        "${HOST:-10.4.7.22}",
    ],
    "internal-host": [
        "https://wiki.tolvane.internal/x",
        "db-3.corp.tolvane.com",
        "ssh nas.local",
        "gpu2.lan",
        "wiki.tolvane.internal",
        "grafana.tolvane.corp",
    ],
    "machine-path": ["/data/checkpoints/run7", "/data/datasets/", "/scratch/vbrandt/out", "/data2/vbrandt/x"],
    "gpu": [
        "This machine has 8x H100.",
        "Our cluster has four GPUs.",
        "Use the two A100s on this box.",
        "We have 4 A100s.",
        "This server has a Tesla T4",
    ],
    "uuid": ["thread 7c1e94b2-58d3-4a6f-9b07-e2f6d1a8c355"],
    "task-id": ["see task 8f3c91ad", "Slurm job 7741093 died"],
    "dated-note": [
        "seen in the 2026-05-04 run",
        "It crashed on 2026-05-04.",
        "On 2026-05-04 the job crashed",
        "after the 2026-05-04 outage",
    ],
    "lessons-file": ["See LESSONS.md.", "~/.bot/lessons.local.md"],
    "email": [
        "mail vbrandt77@gmail.com",
        "Email:tinfo@gmail.com",
        "vbrandt92@tolvane.io",
        "[V](mailto:vera.brandt@tolvane.org)",
    ],
    "phone": ["+49 30 9018 2076", "call 415-867-0931", "(415) 867-0931", "电话 13957120388"],
}
SPARED = [
    "Authorization: Bearer $ACCESS_TOKEN",
    "Authorization: Basic dXNlcjpwYXNzd29yZA==",
    "Authorization: Bearer eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.eyJ1c2VyIjoiYWRtaW4ifQ.",
    f"https://files.example.com/a.png?alt=media&token={BODY}",
    f"api_key = {BODY[:20]}...",
    "token = read_token_from_keyring_v2_2024()",
    *(
        "router.get('/home/deals', h)",
        '<Link to="/home/deals">',
        "<root>/home/vbrandt",
        "src/**/home/widgets",
    ),
    *("<env>-nas.tail4f2a.ts.net", "import jdk.tools.internal"),
    *(
        "/home/user/x",
        "/Users/<you>/x",
        "/home/$USER",
        "/Users/{name}",
        "/home/your-name/",
        "/Users/YOUR_NAME",
    ),
    *(
        "/home/ubuntu/app",
        "/home/ec2-user/",
        "/Users/Shared",
        r"C:\Users\Public",
        r"C:\Users\%USERNAME%",
        "/Users/johndoe",
    ),
    *(
        r"C:\Users\John Doe\x",
        "https://example.com/home/vbrandt",
        "GET /Users/vbrandt",
        "src/home/widgets",
        "/home/about.html",
    ),
    *(
        "my-host.tailnet.ts.net",
        "<host>.ts.net",
        "*.ts.net",
        "api.slack.com",
        "your-team.slack.com",
        "open.feishu.cn",
    ),
    *(
        f"grep '{KEY}' .",
        f'key = "{KEY}\\n..."',
        f"{KEY}\n...",
        "AKIAIOSFODNN7EXAMPLE",
        "ghp_" + "x" * 36,
        "task-sk-learn",
    ),
    *(
        "127.0.0.1:8080",
        "localhost:3000",
        "0.0.0.0",
        "192.0.2.7",
        "203.0.113.9:22",
        "8.8.8.8",
        "10.0.0.0/8",
        "192.168.1.1",
    ),
    *(
        "version 10.2.3.4",
        "1.10.3.4.5",
        "10.83.4.190.1",
        "settings.local.json",
        ".env.local",
        "self.internal",
        "my-app.internal",
    ),
    *(
        "host.docker.internal",
        "api.default.svc.cluster.local",
        "/data/skills",
        "./data/datasets/x",
        "/mnt/data/file.csv",
    ),
    *("An A100 has 80 GB.", "It needs 2 GPUs.", "Check whether this machine has a GPU.", "kestrel-070"),
    *(
        "550e8400-e29b-41d4-a716-446655440000",
        "00000000-0000-0000-0000-000000000000",
        "job 12345678",
        "run deadbeef",
    ),
    *(
        "Updated 2026-05-04",
        "api-version=2026-05-04",
        "lessons are in the README.md",
        "Copyright 2026 Quilla Tolvane",
    ),
    *(
        "a@example.com",
        "vera@mail.example.org",
        "git@github.com:a/b",
        "noreply@tolvane.org",
        "you@gmail.com",
        "icon@2x.png",
    ),
    *("postgres://app:hunter@db.tolvane.org/x", "+1 202 555 0147", "+1234567890", "ISBN 978-316-1484"),
]

PASSWORD_PLACES = [
    "postgres://app:VALUE@db.tolvane.org:5432/app",
    "DATABASE_URL=mysql://root:VALUE@localhost/app",
    '"mongodb+srv://app:VALUE@cluster0.example.com/?w=majority"',
    "redis://:VALUE@cache:6379/0",
    "Use `amqp://app:VALUE@127.0.0.1`.",
    "git clone https://app:VALUE@example.com/a.git",
    "jdbc:postgresql://db/app?user=app&password=VALUE&ssl=true",
    "Server=db;User Id=app;Password=VALUE;Encrypt=True",
    "Driver=x;Uid=app;Pwd=VALUE;",
    "DB_PASSWORD=VALUE",
    "DB_PASSWORD_PROD=VALUE  # the main database",
    "export PGPASSWORD='VALUE'",
    "MYSQL_PWD=VALUE mysql",
    "docker run -e DB_PASS=VALUE app",
    "DB_PASSWORD=${DB_PASSWORD:-VALUE}",
    "ENV DB_PASSWORD VALUE",
    "  password: VALUE",
    "spring.datasource.password = VALUE",
    '{"user": "app", "password": "VALUE"}',
    r'curl -d "{\"password\":\"VALUE\"}"',
    'password = "VALUE"',
    'password: str = "VALUE"',
    'dbPass := "VALUE"',
    "'password' => 'VALUE',",
    'config["password"] = "VALUE"',
    'connect(user="app", passwd="VALUE")',
    'os.getenv("DB_PASSWORD", "VALUE")',
    "mysql --password=VALUE app",
    "login --password VALUE",
    "CREATE ROLE app PASSWORD 'VALUE';",
    "<password>VALUE</password>",
    "- **Password:** `VALUE`",
    "CLIENT_SECRET=VALUE",
    "SECRET_KEY = 'VALUE'",
]
REAL_PASSWORDS = [
    "Xk9mP2vL8qR4",
    "hT7!pQz2#Lm",
    "Tr0ub4dor&3",
    "v8Kq-2mZp-91xT",
    "9f8e7d6c5b4a39281706f5e4",
    "Winter2025!x",
    "k3Jf9$aLq27z",
    "S3cr3tP4ssw0rdXq9",
    "zq8rk2vw9xlp",
    "marmot1987",
]
PLACEHOLDER_PASSWORDS = [
    *("", "password", "pass", "secret", "changeme", "postgres", "PASSWORD", "hunter2", "12345678"),
    *("<password>", "[PASSWORD]", "${DB_PASSWORD}", "$PASSWORD", "$S3_PASS", "%DB_PASS2%", "$(cat pw)"),
    *("{{ password }}", "{password2}", "%s", "%(password)s", "****", "********", "xxxx", "k3Jd9Qm2..."),
    *("your_password_here", "mypassword123", "SecurePass123!", "P@ssw0rd123", "Test123!@#", "abc123def456"),
    *("my-app-password", "local_dev_password", "jwt-secret-key-12345"),
]
NOT_PASSWORDS = [
    'password = os.environ["DB2_PASSWORD"]',
    "password = getpass()",
    "password: req.body.password2,",
    "password = base64.b64decode(raw)",
    "password = hashedPassword2",
    "connect(password=s3_credential)",
    "password: z.string().min(12),",
    "password: Optional[str] = None",
    "password: string;",
    "password VARCHAR(255) NOT NULL",
    'if password == "Xk9mP2vL8qR4":',
    '"password": "Must have 12 characters!"',
    f'password: "$2b$12${BODY}"',
    "DB_PASSWORD=/run/secrets/db2",
    "DB_PASSWORD=op://vault7/db/field",
    "DB_PASSWORD_FILE=Xk9mP2vL8qR4",
    "PASSWORD_MIN_LENGTH=12",
    "PWD=/srv/build42",
    "bypass=Xk9mP2vL8qR4",
    "password: bXlzZWNyZXQxMjM=",
    "$password = (Get-Random).ToString(16)",
    "password: \"@variables('dbLogin2')\"",
    r'PASS = "\x1b[92mok\x1b[0m"',
    "secret: tls-cert-v2",
    "http://localhost:5173/@vite/client",
    "http://localhost:8080?to=a1@example.com",
    f"docker://node:20-alpine3.19@sha256:{BODY}",
]


def rules(text, who=ME, ignored=()):
    return [hit.rule for hit in Scanner(who, Patterns(None), ignored).scan(io.BytesIO(text.encode()), "x")]


def test_every_rule_has_cases():
    assert {*FOUND, "pattern"} == set(RULES)


@pytest.mark.parametrize(("rule", "text"), [(rule, text) for rule, texts in FOUND.items() for text in texts])
def test_leak_is_found(rule, text):
    assert rules(f"A first line.\n{text}\n") == [rule]


@pytest.mark.parametrize("text", SPARED)
def test_innocent_text_is_spared(text):
    assert rules(text) == []


@pytest.mark.parametrize("word", ["root", "dev", "vm", "ubuntu", "localhost", "runner"])
def test_ordinary_word_as_an_identity_never_fires(word):
    who = HostDetails(
        word, "/root" if word == "root" else f"/home/{word}", ("172.17.0.1", "::1"), word, f"{word}@localhost"
    )
    assert rules(f"As {word} on {word}: ssh {word}@localhost, /root/x, /home/{word}/x, 172.17.0.1", who) == []


def test_host_that_is_a_word_fires_only_as_a_host():
    who = HostDetails("atlas")
    assert rules("Open the atlas, on Atlas Search or mongodb@atlas-cli.", who) == []
    for text in ("ssh atlas", "me@atlas:~", "http://atlas:8080/", "It is on atlas."):
        assert rules(text, who) == ["own-host"]


def test_names_in_any_script_and_hosts_of_ordinary_words():
    for name in ("Иван Петров", "张伟"):
        assert rules(f"Ask {name}.", HostDetails(name=name)) == ["own-name"]
    assert rules("ssh -p 22 dev-server-2", HostDetails("dev-server-2")) == ["own-host"]


def test_exceptions():
    assert rules("/home/vbrandt # skilld:allow [uuid.]") == ["home-path"]
    line = "/home/vbrandt/x 192.168.7.23"
    assert rules(f"{line} <!-- skilld:allow -->\n{line}") == ["home-path", "private-address"]
    assert (
        rules(f"{line}  # skilld:allow[home-path]")
        == rules(line, ignored=["home-path"])
        == ["private-address"]
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_line_is_right_however_the_file_was_saved(encoding):
    [hit] = Scanner(ME, Patterns(None), ()).scan(
        io.BytesIO("Café\r\n\r\n/home/vbrandt\r\n".encode(encoding)), "x"
    )
    assert (hit.line, hit.excerpt) == (3, "/home/vbrandt")


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_real_looking_password_is_found(place):
    assert [value for value in REAL_PASSWORDS if rules(place.replace("VALUE", value)) != ["password"]] == []


@pytest.mark.parametrize("place", PASSWORD_PLACES)
def test_placeholder_password_is_spared(place):
    assert [value for value in PLACEHOLDER_PASSWORDS if rules(place.replace("VALUE", value))] == []


@pytest.mark.parametrize("text", NOT_PASSWORDS)
def test_code_and_references_are_not_passwords(text):
    assert rules(text) == []


def test_token_in_the_place_of_a_password_is_reported_once():
    line = f"https://app:ghp_{BODY[:36]}@example.com/a.git"
    assert rules(line) == ["token"]
    assert rules(line, ignored=["token"]) == ["password"]


@pytest.mark.parametrize("piece", ["password=", "pass ", "pw:'", "://a:", "://a:b@", "://a:@@@@", "secret>"])
def test_huge_line_is_scanned_in_bounded_time(piece):
    start = time.process_time()
    rules(piece * (200_000 // len(piece)))
    assert time.process_time() - start < 5


def test_password_is_never_repeated(library):
    library.configure("host", "team shared = true")
    password = "Xk9mP2vL8qR4"
    library.write("team/a.md", f"postgres://app:{password}@192.168.7.23/app\nDB_PASSWORD={password}\n")
    findings = library.json("check", "leaks", code=1)["findings"]
    assert [(each["line"], each["rule"], each["severity"]) for each in findings] == [
        (1, "password", "error"),
        (1, "private-address", "warning"),
        (2, "password", "error"),
    ]
    formats = [["check", "leaks"], ["check", "leaks", "--json"], ["check", "leaks", "--sarif"]]
    results = [library.run(*command, code=None) for command in (*formats, ["check"], ["status"], ["log"])]
    said = "".join(result.stdout + result.stderr for result in results)
    assert password not in said + repr(snapshot(library.state))
