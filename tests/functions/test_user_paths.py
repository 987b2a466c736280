"""No call for one user id changes another, whatever the gateway has made of its path."""

from urllib.parse import quote

from tests.functions.deployment import Deployment
from tests.functions.events import http_event
from tests.harness.api import Json, expect

CHANGES: list[tuple[str, str, Json]] = [
    ("PUT", "/v1/users/7", {"suspended": True}),
    ("POST", "/v1/users/7/revoke", {}),
    ("DELETE", "/v1/users/7", {}),
]


def test_a_path_that_the_gateway_has_cut_changes_nobody(functions: Deployment) -> None:
    api = functions.api
    expect(201, api.put("/v1/users/7", json={"email": functions.address}))
    before = api.user("7")

    for method, path, body in CHANGES:
        request = api.build_request(method, path, json=body)
        for meant in ("7?x", "7#x", "7/revoke?"):
            request.headers["X-User-Id"] = quote(meant, safe="")
            assert expect(400, api.send(request))["detail"].startswith("`X-User-Id` must be")
        del request.headers["X-User-Id"]
        assert expect(400, api.send(request))["detail"].startswith("`X-User-Id` is required")

    read = api.build_request("GET", "/v1/users/7")
    del read.headers["X-User-Id"]
    assert expect(200, api.send(read)) == before
    assert [api.request(m, p, json=b).status_code for m, p, b in CHANGES] == [200, 200, 204]


def test_a_decoded_path_is_not_cut_by_the_function(functions: Deployment) -> None:
    expect(201, functions.api.put("/v1/users/7", json={"email": functions.address}))
    event = http_event(functions.api.build_request("DELETE", "/v1/users/7"))

    for ending in ("?x", "#x", "/../7", "%3Fx"):
        answer = functions["server-api"].invoke(event | {"rawPath": f"/v1/users/7{ending}"})
        assert answer["statusCode"] in (400, 404), ending

    assert functions.api.user("7")["email"] == functions.address


def test_an_id_that_needs_encoding_is_still_itself(functions: Deployment) -> None:
    answer = functions.api.put(f"/v1/users/{quote('auth0|7 é')}", json={"email": functions.address})
    assert expect(201, answer)["user_id"] == "auth0|7 é"
