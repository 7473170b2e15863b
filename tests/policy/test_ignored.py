"""What an ignored file is taken for."""

import pytest

from harness.policy import ignored


@pytest.mark.parametrize(
    "text",
    [
        'SECRET_KEY: str = "k8Hs72hdQp01zz"',
        'DB_PASS = "hunter2hunter2"',
        'KEY = os.getenv("SECRET_KEY", "k8Hs72hdQp01zz")',
        'PASSPHRASE = (\n    "correct horse battery"\n)',
    ],
)
def test_code_that_sets_a_secret_is_one(text):
    assert ignored.holds_a_secret("app/keys.py", text)


def test_a_version_file_is_no_secret_and_a_generated_file_is_tied_to_its_namesake():
    assert not ignored.holds_a_secret("_version.py", '__version__ = version = "1.2.3.dev4"\n')
    tracked = ["src/table.json", "src/tables.json", "table.json"]
    assert ignored.sources_of_file("src/table.py", "# Auto-generated.\n", tracked) == {"src/table.json"}
