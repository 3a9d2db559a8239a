"""Remotes lose their credentials and keep their meaning."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinny.config.git_url import remote_endpoint, without_credentials


@pytest.mark.parametrize(
    ("url", "clean", "endpoint"),
    [
        ("https://token@Host.test/a.git?key=1", "https://Host.test/a.git", "host.test:443"),
        ("http://me:p@ss@host.test:8080/a@b", "http://host.test:8080/a@b", "host.test:8080"),
        ("ssh://git:pass@host.test:2222/a", "ssh://git@host.test:2222/a", "host.test:2222"),
        ("git+ssh://git@[2001:db8::1]/a", "git+ssh://git@[2001:db8::1]/a", "[2001:db8::1]:22"),
        ("git@host.test:a/b.git", "git@host.test:a/b.git", "host.test:22"),
        ("[git@host.test:2200]:a", "[git@host.test:2200]:a", "host.test:2200"),
        ("git://host.test/a", "git://host.test/a", "host.test:9418"),
        ("./a:b", "./a:b", "None"),
        ("file:///a", "file:///a", "None"),
        ("ext::ssh -i key host", None, "None"),
    ],
)
def test_a_remote_is_cleaned_and_leads_to_its_endpoint(url, clean, endpoint):
    assert without_credentials(url) == clean
    assert str(remote_endpoint(clean or "")) == endpoint


@given(st.sampled_from(["https", "http", "ssh"]), st.text("ab:@/?#%[] ", max_size=8))
def test_no_password_survives(scheme, tail):
    assert "SECRET" not in (without_credentials(f"{scheme}://me:SECRET{tail}@host.test/a") or "")
