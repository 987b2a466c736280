import { readFileSync } from "node:fs";
import { createServer } from "node:http";

import { toNodeHandler } from "better-auth/node";

import { auth, mail, site } from "./auth.js";

const handleAuth = toNodeHandler(auth);
const files = new Map([
  ["/", { type: "text/html", body: readFileSync(new URL("../src/index.html", import.meta.url)) }],
  ["/page.js", { type: "text/javascript", body: readFileSync(new URL("page.js", import.meta.url)) }],
]);

const server = createServer((request, response) => {
  const [path = ""] = (request.url ?? "").split("?");
  const file = files.get(path);
  if (path.startsWith("/api/auth/")) {
    // Better Auth takes the client's address from this header, which a proxy would set.
    request.headers["x-forwarded-for"] = request.socket.remoteAddress;
    handleAuth(request, response).catch(() => response.destroy());
  } else if (file) {
    response.writeHead(200, { "content-type": `${file.type}; charset=utf-8`, "referrer-policy": "same-origin" });
    response.end(file.body);
  } else {
    response.writeHead(404).end();
  }
});

server.listen(Number(site.port), site.hostname, () => console.log(`Open ${site.origin}`));

process.once("SIGTERM", () => {
  server.close();
  void mail.idle().then(() => process.exit());
});
