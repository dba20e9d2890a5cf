"""Each provider's endpoint and credentials, found by its own library as its own tools find them.

obstore alone knows no profiles, single sign-on or connection strings. It is always told what to
use, so it never looks for credentials by itself.
"""

import logging
import os
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pixsift.errors import InvalidInputError
from pixsift.locations import Url

# obstore asks again five minutes before this ends. The provider's library knows when to renew.
TRUSTED_FOR = timedelta(minutes=6)
GOOGLE_SCOPE = "https://www.googleapis.com/auth/devstorage.read_write"
AZURE_SCOPE = "https://storage.azure.com/.default"


class Access(NamedTuple):
    """The arguments of one of obstore's stores."""

    kind: str
    arguments: dict[str, Any]
    client_options: dict[str, Any]
    is_anonymous: bool


def aws(url: Url) -> Access:
    import botocore.session

    session = botocore.session.get_session()
    credentials, client = session.get_credentials(), session.create_client("s3")
    if ".amazonaws.com" in client.meta.endpoint_url:
        client = session.create_client("s3", region_name=_region_of(session, url.bucket))

    def renewed() -> dict[str, Any]:
        key, secret, token = credentials.get_frozen_credentials()[:3]
        return {"access_key_id": key, "secret_access_key": secret, "token": token}

    endpoint, bundle = client.meta.endpoint_url, session.get_config_variable("ca_bundle")
    style = (client.meta.config.s3 or {}).get("addressing_style")
    if style == "virtual":
        endpoint = endpoint.replace("://", f"://{url.bucket}.", 1)
    arguments = {"bucket": url.bucket, "endpoint": endpoint, "aws_endpoint_url_s3": endpoint}
    arguments |= {"region": client.meta.region_name.replace("aws-global", "us-east-1")}
    arguments |= {"virtual_hosted_style_request": style == "virtual"}
    options = {"root_certificate": Path(bundle).read_bytes()} if bundle else {}
    return _access("S3Store", arguments, credentials and renewed, options)


def _region_of(session: Any, bucket: str) -> str | None:
    """obstore follows no redirect to another region. S3 tells it to anyone, even in a refusal."""
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import ClientError

    client = session.create_client("s3", config=Config(signature_version=UNSIGNED))
    try:
        answer = client.head_bucket(Bucket=bucket)
    except ClientError as error:
        answer = error.response
    return answer["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region") or None


def google(url: Url) -> Access:
    import google.auth
    from google.auth.exceptions import DefaultCredentialsError
    from google.auth.transport.requests import Request

    # It warns in each process that this machine is not Google's, even for a public bucket.
    logging.getLogger("google.auth").setLevel(logging.ERROR)
    arguments = {"bucket": url.bucket}
    if host := os.environ.get("STORAGE_EMULATOR_HOST"):
        arguments["base_url"] = host if "://" in host else f"http://{host}"
    credentials: Any = None
    try:
        credentials = google.auth.default([GOOGLE_SCOPE])[0]
    except DefaultCredentialsError:
        if os.environ.get("GOOGLE_APPLICATION_CREDENTIALS"):
            raise

    def renewed() -> dict[str, Any]:
        if not credentials.valid:
            credentials.refresh(Request())
        return {"token": credentials.token}

    return _access("GCSStore", arguments, credentials and renewed)


def azure(url: Url) -> Access:
    def setting(*names: str) -> str | None:
        return next(filter(None, (os.environ.get(f"AZURE_STORAGE_{n}") for n in names)), None)

    parts = (part.partition("=") for part in (setting("CONNECTION_STRING") or "").split(";"))
    said = {name.strip().lower(): value.strip() for name, _, value in parts if value}
    arguments: dict[str, Any] = {"container_name": url.bucket}
    if said.get("usedevelopmentstorage", "").lower() == "true":
        return Access("AzureStore", arguments | {"use_emulator": True}, {}, False)
    endpoint = said.get("blobendpoint") or setting("SERVICE_ENDPOINT", "ENDPOINT")
    account = said.get("accountname") or setting("ACCOUNT", "ACCOUNT_NAME")
    if not (account := account or (urlsplit(endpoint or "").hostname or "").partition(".")[0]):
        raise InvalidInputError(
            f"To read {url}, set AZURE_STORAGE_CONNECTION_STRING or AZURE_STORAGE_ACCOUNT."
        )
    host = f"{account}.blob.{said.get('endpointsuffix', 'core.windows.net')}"
    arguments |= {"account_name": account, "endpoint": (endpoint or f"https://{host}").rstrip("/")}
    key, token = said.get("accountkey"), said.get("sharedaccesssignature")
    if not (key or token):
        key, token = setting("KEY", "ACCOUNT_KEY"), setting("SAS_TOKEN")
    if key or token:
        secret = {"access_key": key} if key else {"sas_token": token}
        return _access("AzureStore", arguments, lambda: secret)
    if (setting("ANON") or "").lower() == "true":
        return _access("AzureStore", arguments, None)

    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    bearer = get_bearer_token_provider(DefaultAzureCredential(), AZURE_SCOPE)
    return _access("AzureStore", arguments, lambda: {"token": bearer()})


def _access(
    kind: str,
    arguments: dict[str, Any],
    renewed: Callable[[], dict[str, Any]] | None,
    options: dict[str, Any] | None = None,
) -> Access:
    """Without credentials, a public bucket can still be read."""
    if not renewed:
        return Access(kind, arguments | {"skip_signature": True}, options or {}, True)
    renewed()  # Here a failure keeps its type, which it would lose on the way through obstore.

    def provider() -> dict[str, Any]:
        return renewed() | {"expires_at": datetime.now(UTC) + TRUSTED_FOR}

    return Access(kind, arguments | {"credential_provider": provider}, options or {}, False)


PROVIDERS = {"s3": aws, "gs": google, "az": azure}
