import json
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from itttrace.masking import masked, masked_command, masked_field

RANDOM = "Zq8" * 8

# The secret stands where the @@ does.
NAMED = [
    "--token @@",
    "--token=@@",
    "--hf-token @@ --runs 3",
    "-password @@",
    "--api_key @@",
    "--apiKey=@@",
    "--key @@",
    "--db-pass @@",
    "--client-secret @@",
    "--aws-secret-access-key @@",
    "env HF_TOKEN=@@ PGPASSWORD=@@ python a.py",
    "hub.auth.token=@@",
    "rtsp://admin:@@@camera:554/stream",
    "--source=redis://:@@@host/0",
    "admin:@@@host",
    "curl -u admin:@@ host",
    "'https://host/m.xml?sv=1&sig=@@&se=2'",
    "'https://host/m?key=@@&token=@@'",
    "'https://host/m?X-Amz-Signature=@@'",
    "-H 'Authorization: Bearer @@'",
    "-H 'Authorization: Basic @@'",
    "-H 'Authorization: Api-Key @@'",
    "-H X-Api-Key:@@",
    "--camera-pass @@ --openai-key @@ --api-keys @@ --passcode @@",
    "'Server=host;UID=me;PWD=@@;Encrypt=yes'",
    """--config '{"model": "a", "api_key": "@@", "max_tokens": 5}'""",
    """'["--token", "@@"]'""",
]
INNOCENT = [
    "--max-new-tokens 32 --tokenizer path --key-frames 3 --tokens 5 --token-budget 100",
    "--max_new_tokens=32 --token 5 --pass 2 --eos-token '</s>' --pad_token_id 0",
    "--gen-token 128 --n-token 64 --think-token '<think>' --output-keys logits",
    "--sort-key name --password-file pw.txt --token-file t --keys a,b --monkey see",
    "--use-auth-token --model m --no-auth a.py --use_auth_token True --token -v",
    "--signature serving_default --author me --first-pass fast --bypass cache",
    "python -u 'C:\\a.py' PWD=/home/me OLDPWD=/ TOKENIZERS_PARALLELISM=false",
    "http://host:8080/a@b ssh://git@host/r git@host:r image:1a@sha256:ab 'http://h/?q=1&page=2'",
    "hf_model_directory_name sk-learn-model-of-flowers task-1234567890123456789",
    "-d HETERO:GPU,CPU --shape 'input_ids[1,128],token_type_ids[1,128]'",
    "--prompt 'The key: a token of thanks' --user 1000:1000",
]


@pytest.mark.parametrize("line", NAMED)
def test_a_secret_is_masked_and_nothing_else(line):
    given = line.replace("@@", "hunter2")
    expected = line.replace("@@", "***")
    assert masked_command(shlex.split(given)) == shlex.split(expected)
    assert masked_command(["sh", "-c", given]) == ["sh", "-c", expected]
    assert masked(json.dumps(given)) == json.dumps(expected)
    assert masked(expected) == expected


@pytest.mark.parametrize("line", INNOCENT)
def test_innocent_arguments_stay(line):
    assert masked_command(shlex.split(line)) == shlex.split(line)
    assert masked(line) == line


@pytest.mark.parametrize("start", ["hf_", "sk-proj-", "ghp_", "github_pat_", "eyJhbGciOi.e30."])
def test_a_known_token_needs_no_name(start):
    assert masked(f"load {start}{RANDOM} now") == "load *** now"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("AKIA" + "Z7" * 8, "***"),
        (f"--wandb-key {RANDOM}", "--wandb-key ***"),
        (f"https://{RANDOM}@host/r", "https://***@host/r"),
        ("https://me:p@ss@host/m@main", "https://me:***@host/m@main"),
        ("https://me:a/b@host/m", "https://me:***@host/m"),
        ("run --password 'two words' -v", "run --password '***' -v"),
        (r'{"password": "a\"b", "n": 1}', '{"password": "***", "n": 1}'),
        ("http://camera/live?user=a&pwd=12345", "http://camera/live?user=a&pwd=***"),
        ("-H 'Cookie: theme=dark; session=abc' host", "-H 'Cookie: ***' host"),
        ("--password 1234; ls", "--password ***; ls"),
    ],
)
def test_a_secret_is_masked_to_its_end(text, expected):
    assert masked(text) == expected


def test_fields_and_names_keep_their_ordinary_words():
    assert masked("pass=forward key=left", is_name=True) == "pass=forward key=left"
    assert masked("GET /m?key=abc", is_name=True) == "GET /m?key=***"
    assert masked_field("token", "hello") == "hello"
    assert masked_field("api_key", "hello") == "***"


@pytest.mark.slow
@given(st.text())
def test_an_argument_is_masked_whole_whatever_it_holds(rest):
    secret = f"x{rest}"
    command = ["--password", secret, f"--hf-token={secret}", f"API_KEY={secret}"]
    assert masked_command(command) == ["--password", "***", "--hf-token=***", "API_KEY=***"]
