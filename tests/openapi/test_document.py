"""Every operation's success, with real data in it, is what `/openapi.json` says."""

import httpx
import schemathesis

from tests.harness.api import expect
from tests.harness.command import Server
from tests.harness.mail_server import MailServer
from tests.harness.settings import ADMIN_KEY
from tests.openapi.history import APPLICATION, USERS, WEBHOOKS, address, ask_for_reset, make_history


def test_every_operation_succeeds_as_documented(server: Server, mail: MailServer) -> None:
    api = server.api
    document = expect(200, api.get("/openapi.json"))
    schema = schemathesis.openapi.from_dict(document)
    succeeded = set()

    def check(response: httpx.Response) -> None:
        response.read()
        operation = schema.find_operation_by_path(response.request.method, response.url.path)
        assert operation is not None, f"{response.url.path} is not in the document"
        operation.validate_response(response)
        if response.is_success:
            assert str(response.status_code) in operation.definition.raw["responses"]
            succeeded.add((operation.method.lower(), operation.path))

    api.event_hooks = {"response": [check]}
    make_history(api, mail)
    token = mail.token(ask_for_reset(api, "verified")["receipt_id"])
    api.post("/v1/tokens/inspect", json={"flow": "password_reset", "token": token})
    api.post("/v1/email-verifications/resend", json={"email": address("waiting")})
    api.post("/v1/users/verified/revoke", json={})
    api.post("/v1/users/lookup", json={"email": address("verified")})
    api.post("/v1/search", json={"query": address("moved")})
    rows = [{"user_id": name, "email": address(name)} for name in ("new", "verified", "a/b")]
    api.post("/v1/users/batch", json={"users": rows})
    expect(409, api.put("/v1/users/another", json={"email": address("verified")}))
    for user_id in USERS:
        expect(200, api.get(f"/v1/users/{user_id}"))
        expect(200, api.get(f"/v1/users/{user_id}/timeline"))
        expect(200, api.get(f"/v1/users/{user_id}/export"))
    api.ask(
        "invitation", email=address("guest"), scope="team", data={"a": [1]}, link_url=APPLICATION
    )
    invitation = api.ask("invitation", email=address("guest"), scope="club", link_url=APPLICATION)
    api.wait_for_delivery(invitation["receipt_id"], "sent")
    api.post("/v1/feedback", json={"type": "delivered", "receipt_id": invitation["receipt_id"]})
    api.get(f"/v1/receipts/{invitation['receipt_id']}/preview")
    api.post(f"/v1/receipts/{invitation['receipt_id']}/resend", json={})
    api.post(f"/v1/receipts/{invitation['receipt_id']}/revoke", json={})
    for action in ("timeline", "export", "erase"):
        api.post(f"/v1/addresses/{action}", json={"email": address("guest")})
    for path, webhook in WEBHOOKS.items():
        api.post(path, json=[webhook] if path.endswith("sendgrid") else webhook)
    api.post("/v1/feedback/email", content=b"Subject: Out of office\r\n\r\nUntil Monday.")
    for path in ("/livez", "/healthz", "/v1/events", "/v1/stats", "/v1/doctor"):
        api.get(path)
    (suppression,) = expect(200, api.get("/v1/suppressions"))["suppressions"]
    api.post("/v1/suppressions", json={"email": address("unwilling")})
    api.post("/v1/suppressions/lookup", json={"email": address("unwilling")})
    api.delete("/v1/users/gone")
    expect(200, api.get("/v1/suppressions"))
    api.delete(f"/v1/suppressions/{suppression['id']}")
    api.post("/v1/suppressions/lift", json={"email": address("unwilling")})
    api.post("/v1/domains/lookup", json={"domain": "example.com"})

    api.put("/v1/brands/hooli", json={"product_name": "Hooli", "languages": ["de"]})
    for method, path in (("GET", "/hooli"), ("GET", ""), ("DELETE", "/hooli")):
        api.request(method, f"/v1/brands{path}")

    api.headers["Authorization"] = f"Bearer {ADMIN_KEY}"
    key = expect(201, api.post("/v1/keys", json={"name": "Support", "role": "support"}))
    for path in ("/v1/whoami", "/v1/keys", "/v1/audit"):
        api.get(path)
    api.delete(f"/v1/keys/{key['id']}")

    paths = document["paths"]
    assert succeeded == {(method, path) for path in paths for method in paths[path]}
