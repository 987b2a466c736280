"""The template's routes against the code's routers."""

import re

from tests.functions.emulator import resource_name
from tests.harness.api import Api, Json, expect
from tests.harness.binaries import ROOT
from tests.stack.stack import Stack


def chosen_route(keys: set[str], method: str, path: str) -> str:
    """As an HTTP API chooses: a full match, then the longest greedy one, then the default."""
    parents = [path[: slash.end()] + "{proxy+}" for slash in re.finditer("/(?=.)", path)]
    candidates = [f"{verb} {each}" for each in [path, *parents[::-1]] for verb in (method, "ANY")]
    return next((key for key in candidates if key in keys), "$default")


def test_each_route_of_each_router_leads_to_its_function(stack: Stack, surface: Json) -> None:
    routes, used = stack.routes(), set()
    for function, served in surface["routes"].items():
        for route in served:
            key = chosen_route(set(routes), route["method"], route["path"])
            assert routes[key] == resource_name(function), route
            used.add(key)
    assert used == set(routes)


def test_each_route_is_found_through_the_deployed_api(browser: Api, surface: Json) -> None:
    # A function knows only its own routes, and without a key none gets as far as another 404.
    assert expect(404, browser.get("/v1/nothing"))["code"] == "not_found"
    for route in (route for served in surface["routes"].values() for route in served):
        answer = browser.request(route["method"], re.sub(r"\{.*?\}", "api.js", route["path"]))
        assert answer.status_code in (200, 303, 307, 308, 400, 401, 415), route
        assert "X-Request-Id" in answer.headers, route


def test_throttles_name_real_routes(stack: Stack) -> None:
    stage = stack.template()["Resources"]["ApiApiGatewayDefaultStage"]["Properties"]
    assert stage["StageName"] == "$default"
    assert stage["RouteSettings"].keys() <= stack.routes().keys()
    for limits in (stage["DefaultRouteSettings"], *stage["RouteSettings"].values()):
        assert limits.keys() == {"ThrottlingRateLimit", "ThrottlingBurstLimit"}


def test_the_console_and_its_files_are_served(browser: Api) -> None:
    page = browser.get("/console")
    assert page.headers["Content-Type"].startswith("text/html")
    files = re.findall(r'(?:src|href)="([^"#:]+\.(?:js|css))"', page.text)
    assert files
    for file in files:
        answer = browser.get(page.url.join(file).path)
        assert answer.text == (ROOT / "shared/console" / file.rpartition("/")[2]).read_text()


def test_the_api_document_is_served(browser: Api) -> None:
    assert "post" in expect(200, browser.get("/openapi.json"))["paths"]["/v1/auth-emails"]


def test_the_support_key_reads_and_cannot_write(stack: Stack) -> None:
    with stack.api(stack.secret("SupportKeyCommand")) as support:
        expect(200, support.get("/v1/stats"))
        expect(403, support.put("/v1/users/1", json={"email": "someone@example.org"}))


def test_the_admin_key_makes_a_key_whose_reading_is_audited(stack: Stack) -> None:
    with stack.api(stack.secret("AdminKeyCommand")) as admin:
        key = expect(201, admin.post("/v1/keys", json={"name": "Sam", "role": "support"}))
        with stack.api(key["secret"]) as agent:
            expect(200, agent.post("/v1/search", json={"query": "1"}, headers={"X-Actor": "sam"}))
        (entry,) = expect(200, admin.get("/v1/audit", params={"key": "Sam"}))["entries"]
        assert (entry["action"], entry["actor"]) == ("search", "sam")
        assert admin.delete(f"/v1/keys/{key['id']}").status_code == 204


def test_a_call_that_changes_a_user_has_to_repeat_the_id(api: Api) -> None:
    request = api.build_request("DELETE", "/v1/users/nobody")
    assert api.send(request).status_code == 204
    del request.headers["X-User-Id"]
    assert "`X-User-Id` is required" in expect(400, api.send(request))["detail"]


def test_the_doctor_finds_no_fault(stack: Stack, api: Api) -> None:
    stack.run_schedule("OutboxPollerFunction")
    checks = expect(200, api.get("/v1/doctor"))["checks"]
    assert checks
    assert [check for check in checks if check["status"] != "ok"] == []
