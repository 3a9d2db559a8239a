"""AWS Signature Version 4, for a POST to Bedrock with no query."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Mapping
from urllib.parse import quote, urlsplit


def signed_headers(url: str, body: bytes, region: str, env: Mapping[str, str], stamp: str) -> dict[str, str]:
    """`stamp` is the time, as in 20270104T120000Z."""
    parts = urlsplit(url)
    headers = {"host": parts.netloc, "x-amz-date": stamp}
    if token := env.get("AWS_SESSION_TOKEN"):
        headers["x-amz-security-token"] = token
    names, scope = ";".join(headers), f"{stamp[:8]}/{region}/bedrock/aws4_request"
    lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
    request = "\n".join(("POST", quote(parts.path), "", lines, names, hashlib.sha256(body).hexdigest()))
    statement = "\n".join(("AWS4-HMAC-SHA256", stamp, scope, hashlib.sha256(request.encode()).hexdigest()))
    proof = f"AWS4{env['AWS_SECRET_ACCESS_KEY']}".encode()
    for step in (*scope.split("/"), statement):
        proof = hmac.digest(proof, step.encode(), "sha256")
    fields = f"Credential={env['AWS_ACCESS_KEY_ID']}/{scope}, SignedHeaders={names}, Signature={proof.hex()}"
    return headers | {"authorization": f"AWS4-HMAC-SHA256 {fields}"}
